/* The firmware's memory map, whose entries may be unsorted and may overlap. Needs no hardware. */
#pragma once

#include "base.h"

enum {
	MEMORY_AVAILABLE = 1,
	MEMORY_MAP_TAKEN = 4
};

struct memory_entry {
	uint64_t base;
	uint64_t size;
	uint32_t type;
};

struct memory_map {
	const void *entries;
	uint32_t entry_size;
	uint32_t count;
	struct sva_range
		taken[MEMORY_MAP_TAKEN]; /* by the loader: the image, the bundle, its own information, the screen */
};

/* The first run of addresses, from `start` on, that some entry calls available and none otherwise. Empty at the end. */
struct sva_range memory_map_next_free(const struct memory_map *map, uint64_t start);
