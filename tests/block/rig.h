/* The block device by itself, with stand-ins for the chains and for scratch. These check how they are used. */
#pragma once

#include "virtio/block/settings.h"

enum {
	RIG_MAX_DATA = 3 << 17,
	RIG_MAX_UNITS = 3,
	RIG_HEADER_SIZE = 16,
	RIG_NO_STATUS = -1,
	RIG_WAS_RESET = -2,
};

struct rig {
	/* Where the stand-ins have a choice, they ask this for a number below `limit`. 0 is the plain one. */
	uint64_t (*pick)(uint64_t limit);
	bool may_reset;

	uint8_t readable[RIG_HEADER_SIZE + RIG_MAX_DATA];
	uint8_t writable[RIG_MAX_DATA + 1];
	/* Of the last request. */
	uint32_t bytes_read;
	uint32_t copies;
	uint32_t serves;
	uint32_t notices;
	char notice[128];

	uint32_t units_held;
};

extern struct rig rig;

/* Without units, the disk is read-only. The map has exactly the room that the CLI gives it. */
void rig_start(uint64_t size, struct block_image image, uint32_t units, uint32_t levels);
void rig_end(void);
/* Posts a chain of these sizes, of which the first bytes are the header. Returns the status, or one of the above. */
int rig_request(uint32_t type, uint64_t sector, uint32_t readable, uint32_t writable);
void rig_power_off(void);

/* Makes up a disk, and compares it with a model through requests of every kind for as long as `more` says. */
void rig_compare_with_model(bool (*more)(void));
