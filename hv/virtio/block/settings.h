/* What the CLI tells the core of one disk. cli/senka/devices/disk_layout.py has the same. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum {
	BLOCK_SECTOR_SIZE = 512,
	BLOCK_SIZE = 4096, /* in which images and overlays hold data */
	BLOCK_ID_SIZE = 20,
	BLOCK_NODE_BITS = 4,
};

enum : uint32_t {
	BLOCK_CHANGED = 1U << 31 /* since it was last saved */
};

/* What a request is checked against, whatever holds the data. */
struct block_disk {
	uint64_t size; /* whole sectors */
	char id[BLOCK_ID_SIZE];
	uint32_t readonly;
};

struct block_extent {
	uint32_t first; /* on the disk */
	uint32_t count;
	uint32_t stored; /* where its first block is among the image's */
};

/* The disk as it was when the bundle was made. What lies in no extent is zeros. */
struct block_image {
	const uint8_t *blocks;
	const struct block_extent *extents; /* ascending, and apart */
	uint64_t extent_count;
};

/* The room for the blocks that have been written since. All that it points to is private, and zeros at boot. */
struct block_overlay {
	struct block_overlay_use *use;
	uint32_t *units;           /* `unit_limit` of them */
	uint32_t *map;             /* the root, and then a node on each level for each block that the units can hold */
	_Atomic uint32_t *origins; /* for each slot its block, and BLOCK_CHANGED */
	uint32_t unit_limit;
	uint32_t root_entries;
	uint32_t levels;      /* below the root */
	uint32_t disk_number; /* in the domain, from 1 */
};

struct block_settings {
	struct block_disk disk;
	struct block_image image;
	struct block_overlay overlay; /* zeros on a read-only disk */
};

enum {
	BLOCK_STATE_SIZE = 64, /* room for block.c's state, and for a block_overlay_use */
};
