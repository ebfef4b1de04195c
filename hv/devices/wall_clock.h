/* The date, read from the host's clock once at boot. */
#pragma once

#include <stdint.h>

struct wall_clock {
	uint64_t seconds; /* by calendar.h */
	uint64_t read_at;
};

extern struct wall_clock wall_clock;

void wall_clock_init(void);
