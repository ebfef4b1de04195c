#pragma once

#include "base.h"

enum sva_status power_change(uint32_t action);
