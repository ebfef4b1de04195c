/* Machine time, by the TSC. */
#pragma once

#include "x86.h"

enum {
	PIT_CHANNEL_0 = 0x40,
	PIT_CHANNEL_2 = 0x42,
	PIT_COMMAND = 0x43,
	PIT_GATE_PORT = 0x61,
	PIT_HZ = 1193182,
};

uint64_t tsc_hz(void);
uint64_t ticks_from_us(uint64_t microseconds);
/* TSC ticks that the PIT's channel 2 takes to count down from `count`. */
uint64_t pit_measure(uint16_t count);
void spin_us(uint64_t microseconds);
/* Halts on the TSC-deadline timer, with interrupts on meanwhile. */
void sleep_us(uint64_t microseconds);

/* Spins until the condition holds or the time is up, and says which. */
#define SPIN_UNTIL(condition, microseconds)                            \
	({                                                             \
		uint64_t end_ = rdtsc() + ticks_from_us(microseconds); \
		while (!(condition) && rdtsc() < end_)                 \
			pause();                                       \
		(bool)(condition);                                     \
	})
