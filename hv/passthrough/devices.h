/* A domain's real devices, from one launch to the next. */
#pragma once

#include <senka/sva.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here. */
#define FOR_EACH_HOST_DEVICE(name)                                   \
	for (const struct sva_host_device *name = sva_iommu.devices; \
	     name < sva_iommu.devices + sva_iommu.device_count; name++)
#define FOR_EACH_OWN_DEVICE(name)  \
	FOR_EACH_HOST_DEVICE(name) \
		if (name->domain == this_domain.id)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Before memory_init(): keeps from the allocator the RAM that a domain with insecure_dma has at its own addresses. */
void passthrough_set_aside(void);
/* False if some of that RAM was not free. */
bool passthrough_has_its_ram(uint32_t domain);

/* These are for the domain's own thread. They sleep, and do nothing in a domain without real devices. */

/* Before a launch. False if a device does not come back. */
bool passthrough_reset(void);
/* After it, and before the vCPUs join: a device cannot wait for a page as they can. */
void passthrough_bind_ram(void);
/* After the last vCPU has retired, and before RAM is released. */
void passthrough_stop(void);
