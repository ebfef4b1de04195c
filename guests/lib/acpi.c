#include "acpi.h"
#include "guest.h"

enum {
	BIOS_AREA = 0xe0000,
	BIOS_AREA_END = 0x100000,
};

struct [[gnu::packed]] rsdp {
	char signature[8];
	uint8_t checksum, oem[6], revision;
	uint32_t rsdt, length;
	uint64_t xsdt;
};

static bool sums_to_zero(const void *bytes, size_t size)
{
	uint8_t sum = 0;

	for (size_t i = 0; i < size; i++)
		sum += ((const uint8_t *)bytes)[i];
	return !sum;
}

static const struct rsdp *find_rsdp(void)
{
	if (boot_info.rsdp)
		return (const void *)boot_info.rsdp;
	for (uint64_t address = BIOS_AREA; address < BIOS_AREA_END; address += 16) {
		const struct rsdp *rsdp = (const void *)address;

		if (!memcmp(rsdp->signature, "RSD PTR ", 8) && sums_to_zero(rsdp, offsetof(struct rsdp, length)))
			return rsdp;
	}
	return nullptr;
}

const struct acpi_table *acpi_find(const char signature[4])
{
	const struct rsdp *rsdp = find_rsdp();

	if (!rsdp)
		return nullptr;

	bool extended = rsdp->revision >= 2 && rsdp->xsdt;
	const struct acpi_table *root = (const void *)(extended ? rsdp->xsdt : rsdp->rsdt);
	size_t entry_size = extended ? 8 : 4;

	for (size_t offset = 0; sizeof(*root) + offset < root->length; offset += entry_size) {
		uint64_t address = 0;

		memcpy(&address, root->data + offset, entry_size);

		const struct acpi_table *table = (const void *)address;

		if (table && !memcmp(table->signature, signature, 4) && sums_to_zero(table, table->length))
			return table;
	}
	return nullptr;
}
