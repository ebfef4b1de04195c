#include "acpi.h"

#include "boot.h"

/* Offsets from the ACPI specification, "ACPI System Description Tables". */
enum {
	RSDP_REVISION = 15,
	RSDP_RSDT = 16,
	RSDP_XSDT = 24,
	HEADER_LENGTH = 4,
	HEADER_SIZE = 36,
	FADT_PM_TIMER = 76,
	FADT_X_PM_TIMER_SPACE = 208,
	FADT_X_PM_TIMER_ADDRESS = 212,
	MADT_ENTRIES = 44,
};

enum {
	MADT_LOCAL_APIC = 0,
	MADT_IOAPIC = 1,
	MADT_OVERRIDE = 2,
	MADT_LOCAL_X2APIC = 9
};

struct bytes {
	const uint8_t *start;
	uint64_t size;
};

/* Fields are unaligned. One that a short, older table lacks reads as 0. */
static uint64_t field(struct bytes bytes, uint64_t offset, uint32_t size)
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

	table.size = field(table, HEADER_LENGTH, 4);
	return table.size >= HEADER_SIZE && fits(address, table.size, limit) ? table : (struct bytes){};
}

/* Empty at the end. */
static struct bytes madt_entry(struct bytes madt, uint64_t offset)
{
	uint64_t size = field(madt, offset + 1, 1);

	return size >= 2 && fits(offset, size, madt.size) ? (struct bytes){madt.start + offset, size}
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

static void read_madt(struct acpi *out, struct bytes madt, uint32_t isa_irq)
{
	enum {
		POLARITY = 3,
		ACTIVE_LOW = 3
	};
	uint64_t interrupt = isa_irq;
	struct bytes entry;

	for (uint64_t at = MADT_ENTRIES; (entry = madt_entry(madt, at)).size; at += entry.size) {
		if (entry.start[0] == MADT_LOCAL_APIC) {
			add_cpu(out, field(entry, 3, 1), field(entry, 4, 4), UINT8_MAX);
		} else if (entry.start[0] == MADT_LOCAL_X2APIC) {
			add_cpu(out, field(entry, 4, 4), field(entry, 8, 4), UINT32_MAX);
		} else if (entry.start[0] == MADT_OVERRIDE && field(entry, 3, 1) == isa_irq) {
			interrupt = field(entry, 4, 4);
			out->active_low = (field(entry, 8, 2) & POLARITY) == ACTIVE_LOW;
		}
	}
	/* The I/O APIC whose first interrupt is nearest below. */
	for (uint64_t at = MADT_ENTRIES; (entry = madt_entry(madt, at)).size; at += entry.size) {
		uint64_t first = field(entry, 8, 4);

		if (entry.start[0] == MADT_IOAPIC && first <= interrupt &&
		    (!out->ioapic_address || interrupt - first < out->ioapic_pin)) {
			out->ioapic_address = (uint32_t)field(entry, 4, 4);
			out->ioapic_pin = (uint32_t)(interrupt - first);
		}
	}
}

/* The extended field wins, where it names a port. */
static uint32_t pm_timer_port(struct bytes fadt)
{
	enum {
		SYSTEM_IO = 1
	};
	uint64_t port =
		field(fadt, FADT_X_PM_TIMER_SPACE, 1) == SYSTEM_IO ? field(fadt, FADT_X_PM_TIMER_ADDRESS, 8) : 0;

	if (!port)
		port = field(fadt, FADT_PM_TIMER, 4);
	return port <= UINT16_MAX ? (uint32_t)port : 0;
}

void acpi_read(struct acpi *out, const void *rsdp, uint32_t isa_irq, uintptr_t memory, uint64_t limit)
{
	struct bytes pointer = {rsdp, HEADER_SIZE};
	struct bytes root = {};
	uint32_t entry_size = 8;

	if (field(pointer, RSDP_REVISION, 1) >= 2)
		root = table_at(field(pointer, RSDP_XSDT, 8), memory, limit);
	if (!root.size) {
		root = table_at(field(pointer, RSDP_RSDT, 4), memory, limit);
		entry_size = 4;
	}
	for (uint64_t at = HEADER_SIZE; at + entry_size <= root.size; at += entry_size) {
		struct bytes table = table_at(field(root, at, entry_size), memory, limit);

		if (table.size && bytes_equal(table.start, "APIC", 4))
			read_madt(out, table, isa_irq);
		if (table.size && bytes_equal(table.start, "FACP", 4))
			out->pm_timer_port = pm_timer_port(table);
	}
}
