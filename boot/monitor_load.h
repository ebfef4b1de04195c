#pragma once

#include "base.h"

/* Loads the monitor at a random page of its area, in these tables. Once the TSC is measured and the CPU probed. */
void monitor_load(uint64_t *space);
