/* What the CLI tells a domain's core of its hypapps. cli/senka/apps/layout.py has the same. */
#pragma once

#include "base/util.h"
#include "streams/layout.h"

enum : uint32_t {
	HYPAPP_PLAN_ADDRESS = SVA_REGIONS + 0x10000,
	HYPAPP_COPIES_ADDRESS = SVA_REGIONS + 0x30000, /* only where a hypapp can have page rights */
	HYPAPP_COPIES_SIZE = 2 * SVA_PAGE_SIZE,
	HYPAPP_MAX_CHOSEN = 9, /* with the debugger */
	HYPAPP_MAX_SETTINGS = 8,
	HYPAPP_NAME_SIZE = 32, /* of hypapps and keys, with a zero */
	HYPAPP_IMAGE_RANGES = 16,
};

struct hypapp_setting {
	char key[HYPAPP_NAME_SIZE];
	int64_t value;
};

struct hypapp_choice {
	char name[HYPAPP_NAME_SIZE];
	struct stream stream; /* of size 0 if it has none */
	struct hypapp_setting settings[HYPAPP_MAX_SETTINGS];
};

struct hypapp_plan {
	uint32_t count;
	uint32_t on_exits;                           /* 0 if they act only while the domain is paused */
	struct sva_range image[HYPAPP_IMAGE_RANGES]; /* the RAM that does not start as zeros */
	struct hypapp_choice chosen[HYPAPP_MAX_CHOSEN];
};

static inline const struct hypapp_plan *hypapp_plan(void)
{
	return window_at(HYPAPP_PLAN_ADDRESS);
}

/* Where the owner of the page rights may keep pages as they were. */
static inline uint8_t *hypapp_copies(void)
{
	return window_at(HYPAPP_COPIES_ADDRESS);
}

/* Of the hypapp whose event is being handled. */
const struct hypapp_choice *hypapp_choice(void);
bool hypapp_owns_page_rights(void);
