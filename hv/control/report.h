/* The JSON of `list`, `stats` and `security`, in pieces that each fit the serial line's outbox. */
#pragma once

#include "control/request.h"

/* Up to the opening of the array of domains. */
void report_start(enum verb verb);
/* One element of that array. */
void report_domain(enum verb verb, uint32_t domain);
