/* Configuration space, by mechanism 1. If the core served it, it could move a BAR onto the guest's RAM. */
#pragma once

#include "base.h"

enum {
	PCI_ADDRESS_PORT = 0xcf8,
	PCI_DATA_PORT = 0xcfc
};

/* Narrower accesses at the address port belong to other devices, such as the reset register. */
static inline bool pci_has_port(uint16_t port, uint32_t size)
{
	return (port & ~7) == PCI_ADDRESS_PORT &&
	       (port < PCI_DATA_PORT ? port == PCI_ADDRESS_PORT && size == 4 : port % 4 + size <= 4);
}

/* For such an access. A read that returns RESUME_GUEST has its result in `value`; any other is for the core to answer.
 */
enum sva_exit_reason pci_access(uint16_t port, uint32_t size, bool writes, uint64_t *value);
/* For a new launch, which no vCPU has joined. */
void pci_reset(void);
