/* The memory types that the firmware has set. */
#pragma once

#include "base.h"

void mtrr_read(void);
/* Of a whole unit but the first. A large page of two types is undefined (SDM, "Large Page Size Considerations"). */
bool mtrr_is_write_back(uint64_t unit_address);
