/* Guest RAM, in units: promised at launch, backed on first touch. */
#pragma once

#include <stdint.h>

struct memory_totals {
	uint32_t usable;   /* all that domains can have */
	uint32_t free;     /* bound to no domain */
	uint32_t reserved; /* promised to domains, bound or not */
};

void memory_init(void);
struct memory_totals memory_totals(void);
uint32_t memory_units_wanted(uint32_t domain);
uint32_t memory_units_held(uint32_t domain);

/* Promises a domain all of its RAM. False if that much is not left. */
bool memory_reserve(uint32_t domain);
void memory_unreserve(uint32_t domain);

/* For a CPU with nothing to do: zeroes one unit that a guest may yet touch. False if none is left. */
bool memory_scrub_ahead(void);
bool memory_has_scrubbing(void);

/* These act on the calling thread's domain, and may let other threads run. */

/* If the domain's last units are on their way back from a release, waits a moment instead; the guest faults again. */
void memory_back(uint64_t address);
/* Returns once the unit is free again. False if `address` is not the start of a unit of its RAM. */
bool memory_release(uint64_t address);
void memory_release_all(void);
