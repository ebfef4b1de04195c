#include "ioapic.h"

#include <x86/instructions.h>

#include "host/cpu.h"

static void ioapic_write(uintptr_t ioapic, uint32_t index, uint32_t value)
{
	enum {
		IOWIN = 0x10
	};

	mmio_store(ioapic, index);
	mmio_store(ioapic + IOWIN, value);
}

bool ioapic_route(const struct acpi *acpi, uint32_t isa_irq, uint32_t vector)
{
	enum {
		REDIRECTION_TABLE = 0x10,
		ACTIVE_LOW = 1 << 13
	};
	struct isa_route route = acpi_route(acpi, isa_irq);
	uint32_t entry = REDIRECTION_TABLE + 2 * route.ioapic_pin;

	if (!route.ioapic_address || cpus[0].apic_id >= UINT8_MAX)
		return false;
	ioapic_write(route.ioapic_address, entry + 1, cpus[0].apic_id << 24);
	ioapic_write(route.ioapic_address, entry, vector | (route.active_low ? ACTIVE_LOW : 0));
	return true;
}
