/* ACPI tables with any MADT entries, and then any damage. */
#include <string.h>

#include "input.h"
#include "made_up_firmware.h"

enum {
	PM_TIMER_PORT = 0x408
};

static uint32_t word_at(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static uint32_t times_listed(const struct acpi *acpi, uint32_t apic_id)
{
	uint32_t times = 0;

	for (uint32_t i = 0; i < acpi->cpu_count; i++)
		times += acpi->apic_ids[i] == apic_id;
	return times;
}

/* Whole entries of the four kinds that matter, and of others. */
static void take_entries(struct input *input, struct blob *entries)
{
	static const uint8_t sizes[16] = {
		[ENTRY_LOCAL_APIC] = 8, [ENTRY_IOAPIC] = 12, [ENTRY_OVERRIDE] = 10, [ENTRY_LOCAL_X2APIC] = 16};

	for (entries->size = 0; input->left && entries->size < sizeof(entries->bytes) / 2;) {
		uint8_t type = take(input, 1) % LENGTH(sizes),
			size = sizes[type] ? sizes[type] : 2 + take(input, 1) % 8;

		blob_add(entries, type | size << 8, 2);
		for (uint8_t i = 2; i < size; i++)
			blob_add(entries, take(input, 1), 1);
	}
}

#define FOR_EACH_ENTRY(entry, entries)                                                                \
	for (const uint8_t *(entry) = (entries)->bytes; (entry) < (entries)->bytes + (entries)->size; \
	     (entry) += (entry)[1])

static void check_cpus(const struct acpi *acpi, const struct blob *entries)
{
	bool enabled[SVA_MAX_CPUS] = {};

	FOR_EACH_ENTRY(entry, entries)
	{
		bool narrow = entry[0] == ENTRY_LOCAL_APIC;

		if (!narrow && entry[0] != ENTRY_LOCAL_X2APIC)
			continue;

		uint32_t id = narrow ? entry[3] : word_at(entry + 4);

		if (!(entry[narrow ? 4 : 8] & 1) || id == (narrow ? UINT8_MAX : UINT32_MAX))
			continue;
		assert(times_listed(acpi, id) || acpi->cpu_count == SVA_MAX_CPUS);
		for (uint32_t i = 0; i < acpi->cpu_count; i++)
			enabled[i] |= acpi->apic_ids[i] == id;
	}
	for (uint32_t i = 0; i < acpi->cpu_count; i++)
		assert(enabled[i]);
}

static void check_route(const struct acpi *acpi, const struct blob *entries, uint32_t isa_irq)
{
	struct isa_route route = acpi_route(acpi, isa_irq);
	uint32_t interrupt = isa_irq;
	bool active_low = false, exists = false;

	FOR_EACH_ENTRY(entry, entries)
	{
		if (entry[0] == ENTRY_OVERRIDE && entry[3] == isa_irq) {
			interrupt = word_at(entry + 4);
			active_low = (entry[8] & 3) == 3;
		}
		/* An I/O APIC at address 0 is damage, after which any route will do. */
		if (entry[0] == ENTRY_IOAPIC && !word_at(entry + 4))
			return;
	}
	FOR_EACH_ENTRY(entry, entries)
	{
		if (entry[0] != ENTRY_IOAPIC || word_at(entry + 8) > interrupt)
			continue;

		uint32_t pin = interrupt - word_at(entry + 8);

		assert(route.ioapic_address && route.ioapic_pin <= pin);
		exists |= route.ioapic_address == word_at(entry + 4) && route.ioapic_pin == pin;
	}
	assert(exists == (route.ioapic_address != 0));
	assert(route.active_low == active_low);
}

static struct acpi read_tables(const struct blob *memory, uint32_t isa_irq)
{
	struct acpi acpi = acpi_read_from(memory);

	acpi_route(&acpi, isa_irq);
	assert(acpi.cpu_count <= SVA_MAX_CPUS && !times_listed(&acpi, UINT32_MAX));
	for (uint32_t i = 0; i < acpi.cpu_count; i++)
		assert(times_listed(&acpi, acpi.apic_ids[i]) == 1);
	return acpi;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct acpi_memory memory;
	static struct blob entries;
	struct input input = {data, size};
	uint32_t isa_irq = take(&input, 1) % 16;
	size_t damage_size = take(&input, 1);
	struct input damages = {input.next, min(damage_size, input.left)};

	input.next += damages.left;
	input.left -= damages.left;
	take_entries(&input, &entries);
	acpi_memory_build(&memory, PM_TIMER_PORT, &entries);

	struct acpi acpi = read_tables(&memory.blob, isa_irq);

	assert(acpi.pm_timer_port == PM_TIMER_PORT);
	check_cpus(&acpi, &entries);
	check_route(&acpi, &entries, isa_irq);

	while (damages.left)
		damage(&damages, memory.blob.bytes, memory.blob.size);
	read_tables(&memory.blob, isa_irq);
	return 0;
}
