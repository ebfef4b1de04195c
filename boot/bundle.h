/* Checks the boot bundle, so that the runtime can rely on every field of it. Needs no hardware. */
#pragma once

#include "bundle_format.h"

/* Returns what is wrong, or null. */
const char *bundle_check(const struct bundle *bundle, uint64_t size);

static inline const struct launch_header *bundle_image(const struct bundle *bundle, uint32_t index)
{
	return (const void *)((const char *)bundle + bundle->domains[index].image_offset);
}

static inline const struct bundle_region *bundle_region(const struct bundle *bundle, uint32_t index)
{
	return (const struct bundle_region *)(bundle->domains + bundle->domain_count) + index;
}

static inline const struct launch_device *bundle_device(const struct launch_header *image, uint32_t slot)
{
	return (const struct launch_device *)(image + 1) + slot;
}
