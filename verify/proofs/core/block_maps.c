/* A radix map with nodes of two entries, from empty through any three blocks and back. */
#include "machine.h"

SHRINK(BLOCK_NODE_BITS, 1);
SHRINK(ENTRIES_CLEARED_AT_ONCE, 8);
OPTION("--unwind 4");
UNWIND(clear_entries, 0, 9);

#include <string.h>

#undef memset
#define memset(to, byte, size) clear_entries(to, (size) / sizeof(uint32_t))

static void clear_entries(uint32_t *entries, size_t count)
{
	for (size_t index = 0; index < count; index++)
		entries[index] = 0;
}

#include "virtio/block/map.c"

enum {
	ROOT = 3,
	SLOTS = 3,
	LEVELS = 2,
};

static uint32_t map[ROOT + LEVELS * SLOTS * NODE_ENTRIES];
static struct block_overlay_use use;

void sched_poll(void)
{
}

PROOF(block_map)
{
	struct block_overlay overlay = {.use = &use, .map = map, .root_entries = ROOT, .levels = any_below(LEVELS + 1)};
	uint32_t blocks = ROOT << overlay.levels, watched = any_below(blocks), expected = 0;

	for (uint32_t slot = 1; slot <= SLOTS; slot++) {
		uint32_t block = any_below(blocks);

		assume(!block_map_get(&overlay, block));
		block_map_add(&overlay, block);
		if (block == watched)
			expected = slot;
		check(block_map_get(&overlay, watched) == expected, "a block has the slot that it was given, or none");
		check(use.node_entries <= overlay.levels * slot * NODE_ENTRIES, "a slot takes one node on each level");
	}
	block_map_clear(&overlay);
	check(!map[any_below(sizeof(map) / sizeof(*map))] && !use.slots && !use.node_entries,
	      "it is as it was at boot");
}
