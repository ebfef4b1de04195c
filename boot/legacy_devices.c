#include "legacy_devices.h"

#include "boot.h"
#include "ioapic.h"
#include "pool.h"
#include "threads/domain.h"

/* An IDE controller's DMA is started through other ports. The NE2000's "DMA" stays in the card's own memory. */
static const struct legacy_device {
	uint32_t flag;
	uint32_t irq;
	struct sva_range ports[2];
} legacy_devices[] = {
	{LAUNCH_ATA0, 14, {{0x1f0, 8}, {0x3f6, 1}}},
	{LAUNCH_ATA1, 15, {{0x170, 8}, {0x376, 1}}},
	{LAUNCH_NE2000, 3, {{0x300, 32}}},
};

static hpa_t closed_bitmap(void)
{
	uint64_t *words = pool_take_page();

	for (uint32_t i = 0; i < PAGE_SIZE / 8; i++)
		words[i] = UINT64_MAX;
	return (hpa_t){(uintptr_t)words};
}

static void assign(const struct legacy_device *device, struct domain *domain, const struct bundle *bundle,
		   const struct acpi *acpi)
{
	uint8_t *owner = &boot_system()->line_owners[device->irq];

	if (*owner || device->irq == bundle->serial_irq || ranges_contain(device->ports, 2, bundle->serial_port) ||
	    !ioapic_route(acpi, device->irq, SVA_EVENT_LINE + device->irq))
		boot_fail("the device at port 0x%lx cannot be given to a domain: it, or its interrupt, is not free",
			  device->ports[0].base);
	*owner = (uint8_t)domain->id;
	for (const struct sva_range *range = device->ports; range < device->ports + 2; range++)
		for (uint64_t port = range->base; port < range->base + range->size; port++)
			((uint8_t *)domain->io_bitmaps[0].raw)[port / 8] &= (uint8_t)~BIT(port % 8);
}

void legacy_devices_assign(const struct bundle *bundle, const struct acpi *acpi)
{
	hpa_t closed = closed_bitmap();

	for (struct domain *domain = &domains[1]; domain <= &domains[bundle->domain_count]; domain++) {
		domain->io_bitmaps[0] = domain->header.flags & LAUNCH_LEGACY_DEVICES ? closed_bitmap() : closed;
		domain->io_bitmaps[1] = closed;
		for (uint32_t i = 0; i < LENGTH(legacy_devices); i++)
			if (domain->header.flags & legacy_devices[i].flag)
				assign(&legacy_devices[i], domain, bundle, acpi);
	}
}
