/* The Gregorian calendar, in seconds from the start of year 0. */
#pragma once

#include <stdint.h>

enum {
	SECONDS_PER_DAY = 86400
};

struct date {
	uint32_t year;
	uint32_t month; /* from 1 */
	uint32_t day;   /* from 1 */
	uint32_t hour;
	uint32_t minute;
	uint32_t second;
};

/* A month or day out of range is taken as the nearest in range; other fields carry over. */
uint64_t calendar_to_seconds(const struct date *date);
struct date calendar_from_seconds(uint64_t seconds);
/* Sunday is 1. */
uint32_t calendar_weekday(uint64_t seconds);
