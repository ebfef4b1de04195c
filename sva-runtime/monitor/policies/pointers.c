/* A function pointer may hold only the functions that the program ever puts there. */
#include "monitor/policy.h"

enum {
	APPROVED_PAIRS = 1024
};

/* Pairs that have passed, so that a call's cost does not grow with its whitelist. */
static volatile uint64_t approved[APPROVED_PAIRS];

static volatile uint64_t *approval_of(uint64_t pair)
{
	const uint64_t scrambler = 0x61c88647;

	return &approved[(pair * scrambler >> 32) % LENGTH(approved)];
}

static RARE void search_whitelist(uint64_t pair)
{
	uint32_t target = (uint32_t)pair, whitelist = pair >> 32;

	for (uint32_t entry = whitelist; core_word(entry); entry += sizeof(uint64_t))
		if (core_word(entry) == target) {
			*approval_of(pair) = pair;
			return;
		}
	monitor_alert(MONITOR_HALT, "pointers: a call's target is not on its whitelist", target, whitelist);
}

static void check_target(uint32_t target, uint32_t whitelist)
{
	uint64_t pair = (uint64_t)whitelist << 32 | target;

	if (unlikely(*approval_of(pair) != pair))
		search_whitelist(pair);
}

POLICY(pointers) = {.on_call = check_target};
