/* The MSRs that guests reach without an exit: a fixed list, which no intrinsic can change. */
#pragma once

#include "base.h"

void msr_bitmap_build(void);
hpa_t msr_bitmap_for(bool x2apic);
