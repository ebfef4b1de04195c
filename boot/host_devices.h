/* Puts the PCI functions that a domain owns on its bus: their templates, registers, interrupts and DMA tables. */
#pragma once

#include "threads/domain.h"

/* `space` has the domain's other devices. Their interrupts go to the first CPU that it may run on. */
void host_devices_add(uint64_t *space, struct domain *domain, const uint64_t *allowed_cpus);
