/* A domain's devices, with the layouts in an array instead of at their fixed address. */
#pragma once

SHRINK(SVA_MAX_DEVICES, 2);
SHRINK(SVA_MAX_QUEUES, 4);

#include "identity.h"

#include "virtio/layout.h"

struct sva_device sva_devices[SVA_MAX_DEVICES];
static struct device_layout layouts[SVA_MAX_DEVICES];

#define device_layout(slot) (&layouts[slot])

static inline void any_devices(void)
{
	any_identity();
	__CPROVER_havoc_object(sva_devices);
	__CPROVER_havoc_object(layouts);
	for (uint32_t slot = 0; slot < SVA_MAX_DEVICES; slot++)
		sva_devices[slot].running = either();
}
