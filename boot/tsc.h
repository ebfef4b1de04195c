/* The TSC's frequency, measured against whichever clock runs. */
#pragma once

#include "base.h"

/* Returns 0 if none does. */
uint64_t tsc_measure_hz(uint32_t pm_timer_port);
