#include "virtio/block/map.h"

#include <string.h>

#include "sched/sched.h"

enum {
	NODE_ENTRIES = 1 << BLOCK_NODE_BITS,
	ENTRIES_CLEARED_AT_ONCE = 1 << 14,
};

static uint32_t index_on(uint32_t level, uint32_t block)
{
	return block >> level * BLOCK_NODE_BITS;
}

uint32_t block_map_get(const struct block_overlay *overlay, uint32_t block)
{
	uint32_t level = overlay->levels;
	uint32_t entry = overlay->map[index_on(level, block)];

	while (level && entry)
		entry = overlay->map[entry + index_on(--level, block) % NODE_ENTRIES];
	return entry;
}

void block_map_add(const struct block_overlay *overlay, uint32_t block)
{
	struct block_overlay_use *use = overlay->use;
	uint32_t level = overlay->levels;
	uint32_t *entry = &overlay->map[index_on(level, block)];

	while (level) {
		if (!*entry) {
			*entry = overlay->root_entries + use->node_entries;
			use->node_entries += NODE_ENTRIES;
		}
		entry = &overlay->map[*entry + index_on(--level, block) % NODE_ENTRIES];
	}
	*entry = ++use->slots;
}

void block_map_clear(const struct block_overlay *overlay)
{
	struct block_overlay_use *use = overlay->use;
	uint32_t entries = use->slots ? overlay->root_entries + use->node_entries : 0;

	for (uint32_t done = 0; done < entries; done += ENTRIES_CLEARED_AT_ONCE) {
		memset(overlay->map + done, 0, min(entries - done, ENTRIES_CLEARED_AT_ONCE) * sizeof(uint32_t));
		sched_poll();
	}
	use->slots = 0;
	use->node_entries = 0;
}
