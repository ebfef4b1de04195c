/*
 * The 4 KiB frames of page tables, stacks and VMCSes. Boot takes all that the runtime will ever need, in whole units
 * that then stay reserved, so no intrinsic allocates and no guest can exhaust the pool.
 */
#pragma once

#include "memory_map.h"

/* Finds the free units. */
void pool_init(const struct memory_map *map);
/* Zeroed, and below BOOT_MAPPED_LIMIT. */
void *pool_take_page(void);
/* Ends allocation: the units that are left become free frames. */
void pool_close(void);
