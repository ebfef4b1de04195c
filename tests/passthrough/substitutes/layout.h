/* Moves what the code under test addresses directly to where model.c can put it. */
#pragma once

#include_next <layout.h>

/* So that the core's variables, like the runtime's, are at their own physical addresses. */
#undef CORE_BASE
#define CORE_BASE ((uintptr_t)runtime_end)
#undef DMA_TABLE_BASE
#define DMA_TABLE_BASE 0x200000000000
