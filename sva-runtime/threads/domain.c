#include "threads/domain.h"

#include "devices/pci.h"
#include "guest/ipi.h"
#include "threads/thread.h"

struct domain domains[SVA_MAX_DOMAINS];

enum sva_status domain_launch(void)
{
	struct domain *domain = self.domain;

	if (!domain || !domain->header.vcpus)
		return SVA_DENIED;

	lock_acquire(&domain->lock);
	bool ended = !domain->live_vcpus && !domain->units && domain_devices_are(domain, DEVICES_FRESH);

	if (ended) {
		/* Here and not when a vCPU starts: by then another may have sent it a SIPI. */
		for (uint32_t i = 0; i < domain->header.vcpus; i++)
			ipi_forget(&threads[domain->first_vcpu_thread + i]);
		pci_reset();
		domain->reset_stage = DEVICES_USED;
		domain->launch++;
		domain->launch_tsc = rdtsc();
		domain->live_vcpus = domain->header.vcpus;
	}
	lock_release(&domain->lock);
	return ended ? SVA_OK : SVA_BUSY;
}
