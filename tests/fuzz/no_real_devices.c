/* For the fuzzers whose domains have none. */
#include "base/clock.h"
#include "passthrough/devices.h"
#include "passthrough/log.h"

struct sva_iommu sva_iommu;

bool passthrough_has_its_ram(uint32_t)
{
	return true;
}

bool passthrough_log_send(void)
{
	return false;
}

uint64_t passthrough_log_due(void)
{
	return NEVER;
}
