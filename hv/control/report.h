/* The JSON of `list` and `stats`, in pieces: the start up to the array of domains, and one element of it. */
#pragma once

#include <stdint.h>

void report_list_start(void);
void report_list_entry(uint32_t domain);
void report_stats_start(void);
void report_stats_entry(uint32_t domain);
