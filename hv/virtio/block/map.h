/*
 * An overlay's radix map, from a block of the disk to the slot that holds it. Slots are numbered from 1 through the
 * overlay's units, and 0 is none. An entry above the last level is 0 too, or else where its node starts in the map.
 */
#pragma once

#include "virtio/block/settings.h"

struct block_overlay_use {
	_Atomic uint32_t slots; /* an export reads it while the guest runs */
	uint32_t units;
	uint32_t node_entries;
};

uint32_t block_map_get(const struct block_overlay *overlay, uint32_t block);
/* For a block that has no slot. Gives it the next, which the units must have. */
void block_map_add(const struct block_overlay *overlay, uint32_t block);
/* May let other threads run. */
void block_map_clear(const struct block_overlay *overlay);
