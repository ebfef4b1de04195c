/* What Senka needs of the firmware's ACPI tables. Needs no hardware. */
#pragma once

#include "base.h"

struct acpi {
	uint32_t apic_ids[SVA_MAX_CPUS]; /* of the enabled CPUs, each once; further ones are left alone */
	uint32_t cpu_count;
	uint32_t pm_timer_port; /* or 0 */
	/* The route of the one ISA interrupt that was asked for. */
	uint32_t ioapic_address; /* or 0 */
	uint32_t ioapic_pin;
	bool active_low;
};

/* `memory` is physical memory up to `limit`. Tables that are damaged or lie beyond it are passed over. */
void acpi_read(struct acpi *out, const void *rsdp, uint32_t isa_irq, uintptr_t memory, uint64_t limit);
