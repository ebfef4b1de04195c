/* Units that a domain's core has for itself. None is ever in an EPT, and no other unit is ever in the window. */
#pragma once

#include "base.h"

enum sva_status scratch_take(uint32_t unit);
uint32_t scratch_map(uint32_t unit);
enum sva_status scratch_release(uint32_t unit);
