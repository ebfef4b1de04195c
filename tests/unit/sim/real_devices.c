/* The simulated machine has no IOMMU, and no domain has a real device. */
#include <senka/sva.h>

struct sva_iommu sva_iommu;

enum sva_status sva_passthrough_reset(void)
{
	return SVA_OK;
}

enum sva_status sva_iommu_take_fault(void)
{
	return SVA_ABSENT;
}
