#include "acpi.h"

#include "boot.h"

/* Offsets from the ACPI specification, "ACPI System Description Tables". */
enum {
	RSDP_REVISION = 15,
	RSDP_RSDT = 16,
	RSDP_XSDT = 24,
	HEADER_LENGTH = 4,
	HEADER_SIZE = 36,
	FADT_DSDT = 40,
	FADT_PM1_CONTROL = 64,
	FADT_PM_TIMER = 76,
	FADT_X_DSDT = 140,
	FADT_X_PM1_CONTROL = 172,
	FADT_X_PM_TIMER = 208,
	MADT_ENTRIES = 44,
};

enum {
	MADT_LOCAL_APIC = 0,
	MADT_IOAPIC = 1,
	MADT_OVERRIDE = 2,
	MADT_LOCAL_X2APIC = 9
};

uint64_t acpi_field(struct bytes bytes, uint64_t offset, uint32_t size)
{
	uint64_t value = 0;

	for (uint32_t i = 0; i < size && fits(offset, size, bytes.size); i++)
		value |= (uint64_t)bytes.start[offset + i] << 8 * i;
	return value;
}

static struct bytes table_at(uint64_t address, uintptr_t memory, uint64_t limit)
{
	if (!address || !fits(address, HEADER_SIZE, limit))
		return (struct bytes){};

	struct bytes table = {(const uint8_t *)(memory + address), HEADER_SIZE};

	table.size = acpi_field(table, HEADER_LENGTH, 4);
	return table.size >= HEADER_SIZE && fits(address, table.size, limit) ? table : (struct bytes){};
}

struct bytes acpi_record(struct bytes bytes, uint64_t offset, uint32_t width)
{
	uint64_t size = acpi_field(bytes, offset + width, width);

	return size >= 2ULL * width && fits(offset, size, bytes.size) ? (struct bytes){bytes.start + offset, size}
								      : (struct bytes){};
}

static void add_cpu(struct acpi *out, uint64_t apic_id, uint64_t flags, uint64_t placeholder)
{
	enum {
		ENABLED = 1
	};

	for (uint32_t i = 0; i < out->cpu_count; i++)
		if (out->apic_ids[i] == apic_id)
			return;
	if (flags & ENABLED && apic_id != placeholder && out->cpu_count < SVA_MAX_CPUS)
		out->apic_ids[out->cpu_count++] = (uint32_t)apic_id;
}

static void read_madt(struct acpi *out, struct bytes madt)
{
	struct bytes entry;

	out->madt = madt;
	for (uint64_t at = MADT_ENTRIES; (entry = acpi_record(madt, at, 1)).size; at += entry.size)
		if (entry.start[0] == MADT_LOCAL_APIC)
			add_cpu(out, acpi_field(entry, 3, 1), acpi_field(entry, 4, 4), UINT8_MAX);
		else if (entry.start[0] == MADT_LOCAL_X2APIC)
			add_cpu(out, acpi_field(entry, 4, 4), acpi_field(entry, 8, 4), UINT32_MAX);
}

struct isa_route acpi_route(const struct acpi *acpi, uint32_t isa_irq)
{
	enum {
		POLARITY = 3,
		ACTIVE_LOW = 3
	};
	struct isa_route route = {};
	uint64_t interrupt = isa_irq;
	struct bytes entry;

	for (uint64_t at = MADT_ENTRIES; (entry = acpi_record(acpi->madt, at, 1)).size; at += entry.size)
		if (entry.start[0] == MADT_OVERRIDE && acpi_field(entry, 3, 1) == isa_irq) {
			interrupt = acpi_field(entry, 4, 4);
			route.active_low = (acpi_field(entry, 8, 2) & POLARITY) == ACTIVE_LOW;
		}
	/* The I/O APIC whose first interrupt is nearest below. */
	for (uint64_t at = MADT_ENTRIES; (entry = acpi_record(acpi->madt, at, 1)).size; at += entry.size) {
		uint64_t first = acpi_field(entry, 8, 4);

		if (entry.start[0] == MADT_IOAPIC && first <= interrupt &&
		    (!route.ioapic_address || interrupt - first < route.ioapic_pin)) {
			route.ioapic_id = (uint8_t)acpi_field(entry, 2, 1);
			route.ioapic_address = (uint32_t)acpi_field(entry, 4, 4);
			route.ioapic_pin = (uint32_t)(interrupt - first);
		}
	}
	return route;
}

/* The extended field wins, where it names a port. */
static uint32_t fadt_port(struct bytes fadt, uint64_t legacy, uint64_t extended)
{
	enum {
		SYSTEM_IO = 1,
		ADDRESS = 4
	};
	uint64_t port = acpi_field(fadt, extended, 1) == SYSTEM_IO ? acpi_field(fadt, extended + ADDRESS, 8) : 0;

	if (!port)
		port = acpi_field(fadt, legacy, 4);
	return port <= UINT16_MAX ? (uint32_t)port : 0;
}

static void read_fadt(struct acpi *out, struct bytes fadt, uintptr_t memory, uint64_t limit)
{
	uint64_t dsdt = acpi_field(fadt, FADT_X_DSDT, 8);

	out->pm_timer_port = fadt_port(fadt, FADT_PM_TIMER, FADT_X_PM_TIMER);
	out->pm1_control_port = fadt_port(fadt, FADT_PM1_CONTROL, FADT_X_PM1_CONTROL);
	out->dsdt = table_at(dsdt ? dsdt : acpi_field(fadt, FADT_DSDT, 4), memory, limit);
}

void acpi_read(struct acpi *out, const void *rsdp, uintptr_t memory, uint64_t limit)
{
	struct bytes pointer = {rsdp, HEADER_SIZE};
	struct bytes root = {};
	uint32_t entry_size = 8;

	if (acpi_field(pointer, RSDP_REVISION, 1) >= 2)
		root = table_at(acpi_field(pointer, RSDP_XSDT, 8), memory, limit);
	if (!root.size) {
		root = table_at(acpi_field(pointer, RSDP_RSDT, 4), memory, limit);
		entry_size = 4;
	}
	for (uint64_t at = HEADER_SIZE; at + entry_size <= root.size; at += entry_size) {
		struct bytes table = table_at(acpi_field(root, at, entry_size), memory, limit);

		if (table.size && bytes_equal(table.start, "APIC", 4))
			read_madt(out, table);
		if (table.size && bytes_equal(table.start, "FACP", 4))
			read_fadt(out, table, memory, limit);
		if (table.size && bytes_equal(table.start, "DMAR", 4))
			out->dmar = table;
		if (table.size && bytes_equal(table.start, "MCFG", 4))
			out->mcfg = table;
	}
}
