/* A policy from outside the runtime, with a bug: it faults within the monitor's area when it sees a certain store. */
#include "monitor/policy.h"

static volatile uint8_t state[1];

static void stumble(uint32_t word, uint64_t value)
{
	if (value == UINT64_MAX)
		state[UNIT_SIZE + word] = 1;
}

POLICY(careless) = {.on_write = stumble};
