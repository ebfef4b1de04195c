/* The decoder, on any bytes in any mode. */
#include "guest/decode.c"

#include "model/decoded.h"

struct code {
	uint8_t bytes[DECODE_BUFFER];
};

static enum code_size any_code_size(void)
{
	return 2U << any_below(3);
}

PROOF(decode)
{
	struct code code = any(struct code);
	struct instruction instruction;

	if (decode(code.bytes, any_code_size(), &instruction))
		check(is_well_formed(&instruction), "sizes, registers and the length are in range");
}

/* Or what follows it in guest memory could reach the core as part of an immediate. */
PROOF(decode_ignores_what_follows)
{
	struct code code = any(struct code), other = code;
	enum code_size size = any_code_size();
	struct instruction first, second;

	assume(decode(code.bytes, size, &first));
	for (uint32_t i = 0; i < DECODE_BUFFER; i++)
		other.bytes[i] = i < first.length ? code.bytes[i] : any(uint8_t);
	check(decode(other.bytes, size, &second) && same(first, second), "only its own bytes decide an instruction");
}
