/* The management parser: any character, after any line so far. */
#include "machine.h"

SHRINK(REQUEST_LINE_SIZE, 11);
OPTION("--unwind 12");
UNWIND(parse_verb, 0, 24);

#include "control/request.c"

PROOF(request)
{
	struct request_reader reader = any(struct request_reader);
	struct request request = {};
	uint32_t domain_count = any(uint32_t);

	assume(reader.length <= REQUEST_LINE_SIZE && domain_count);

	bool too_long = reader.length == REQUEST_LINE_SIZE;
	bool complete = request_read(&reader, any(char), domain_count, &request);

	check(reader.length <= REQUEST_LINE_SIZE, "the line stays in its buffer");
	check(request.domain < domain_count, "even a bad request names no domain that does not exist");
	if (complete && !request.error) {
		check(!too_long && (uint32_t)request.verb < VERB_COUNT, "a good request is whole, and has a verb");
		check((request.verb >= VERB_START) == (request.domain != 0), "it names a guest if its verb needs one");
	}
}
