/* The real PCI function behind a slot. Constant once the core runs. */
#pragma once

#include <linux/pci_regs.h>

#include "base.h"

struct host_register {
	uintptr_t address;
	uint32_t value;
};

struct host_function {
	uintptr_t config;           /* 0 for a virtual device */
	struct host_register reset; /* as at rest; no address if it has no reset */
	uint32_t reset_bits;
	uint32_t setting_count;
	struct host_register settings[PCI_STD_NUM_BARS + 7]; /* written after each reset: BARs, messages, controls */
	struct sva_range bars[PCI_STD_NUM_BARS];             /* where the guest sees them */
	struct sva_range table;                              /* all of the MSI-X table, likewise */
	uint32_t message_address;
	uint8_t msi_capability; /* an index in configuration space, or 0 */
	uint8_t first_vector;
	uint8_t vectors;
};
