/* Any request that the parser can give (request.c), at any stage, while the guests are in any phase. */
#include "guests.h"

#include "control/serial.h"

#define serial_print(channel, ...) serial_send(channel, 0)

UNWIND(greet, 0, 4);

UNWIND(management_init, 0, 3);

#include "control/management.c"
#include "panel_calls.h"

static bool sent, has_memory;

static bool request_is_valid(const struct request *request)
{
	return request->domain < sva_system.domain_count &&
	       (request->error ||
		((uint32_t)request->verb < VERB_COUNT && (request->verb >= VERB_START) == (request->domain != 0)));
}

static struct request any_request(void)
{
	struct request request = any(struct request);

	request.error = either() ? "any error" : nullptr;
	return request;
}

bool request_read(struct request_reader *, char, uint32_t, struct request *request)
{
	if (either())
		return false;
	*request = any_request();
	assume(request_is_valid(request));
	return true;
}

void serial_send(uint8_t, uint8_t)
{
	sent = true;
}

void serial_forget_channel(void)
{
}

void carrier_reset(void)
{
}

void report_start(enum verb)
{
}

void report_domain(enum verb, uint32_t domain)
{
	check(is_guest(domain), "only guests are listed");
	sent = true;
}

void control_attend_to(uint32_t domain)
{
	check(is_guest(domain), "only a guest has a console");
}

bool memory_reserve(uint32_t domain)
{
	check(is_guest(domain) && domains[domain].phase == DOMAIN_DOWN, "a guest's memory is reserved once");
	has_memory = either();
	return has_memory;
}

void domain_start(uint32_t id)
{
	check(has_memory, "a guest starts with its memory reserved");
	domains[id].phase = DOMAIN_STARTING;
}

void domain_end(uint32_t id, enum end_reason, uint8_t)
{
	check(is_guest(id) && domains[id].phase == DOMAIN_UP, "only a guest that is up is ended");
	havoc(domains[id].ending);
}

void domain_set_paused(uint32_t id, bool)
{
	check(is_guest(id), "only a guest is paused");
}

static bool is_valid(void)
{
	const struct request *request = &management.request;
	uint32_t unfinished = 0;
	bool valid = implies(management.has_next, request_is_valid(&management.next));

	for (uint32_t id = 1; id < SVA_MAX_DOMAINS; id++) {
		valid &= implies(management.end_reported[id], domains[id].phase == DOMAIN_DOWN);
		unfinished += is_guest(id) && (!management.end_reported[id] || domain_end_reason(id) == END_STOPPED);
	}
	if (management.stage == STAGE_ACTING)
		valid &= is_guest(request->domain);
	else if (management.stage == STAGE_LISTING)
		valid &= management.listed < sva_system.domain_count;
	else
		valid &= management.stage == STAGE_IDLE;
	return valid && management.unfinished == unfinished;
}

PROOF(management)
{
	any_guests();
	management_init();
	check(is_valid(), "it starts valid");
	havoc(management);
	management.request = any_request();
	management.next = any_request();
	assume(is_valid());
	sent = false;

	uint32_t domain = any(uint32_t);

	if (either())
		management_receive(any(char));
	else if (is_guest(domain) && domains[domain].phase == DOMAIN_DOWN && either())
		management_report_end(domain);
	else
		check(management_send() == sent, "it says whether it sent something");
	check(is_valid(), "it stays valid, and counts the guests that have yet to finish");
}
