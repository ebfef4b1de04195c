/* A small, valid boot bundle to damage. */
#pragma once

#include "bundle.h"

enum {
	SAMPLE_DOMAINS = 2,
	SAMPLE_IMAGE_SIZE = SVA_PAGE_SIZE,
	SAMPLE_BUNDLE_SIZE = SVA_PAGE_SIZE + SAMPLE_DOMAINS * SAMPLE_IMAGE_SIZE,
	SAMPLE_RAM_SIZE = 8 * SVA_UNIT_SIZE,
};

/* On the heap. */
struct bundle *sample_bundle(void);

static inline struct launch_header *sample_image(struct bundle *bundle, uint32_t index)
{
	return (void *)((char *)bundle + SVA_PAGE_SIZE + index * SAMPLE_IMAGE_SIZE);
}
