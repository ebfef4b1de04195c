/* What the running domain's real devices reach: its RAM, at the guest's addresses. Boot made all the tables. */
#pragma once

#include "iommu/units.h"

/* For a unit of RAM. */
static inline uint64_t dma_entry_count(void)
{
	return iommu.cap & CAP_SLLPS_2M ? 1 : UNIT_SIZE / PAGE_SIZE;
}

/* These two want the domain's lock. `bytes` is the unit, with its first contents. */
void dma_map_unit(gpa_t address, uint32_t unit, const uint8_t *bytes);
/* Returns once no device can reach what was there. */
void dma_unmap_unit(gpa_t address);
