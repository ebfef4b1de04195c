/* Keeps domains apart in the parts of a CPU that leak: siblings share a domain, and barriers part one from the next. */
#pragma once

#include "base.h"

/* Moves this CPU from the running thread's domain to another, unless a sibling is in a third. */
[[nodiscard]] bool isolation_change_domain(uint32_t domain);
/* For a thread that has just arrived. */
void isolation_run_barriers(void);
