/* The I/O bitmaps, for any launch flags of two domains and any serial port. */
#include "model/boot_world.h"

#include "model/small_machine.h"

#include "pool.h"
#include "threads/domain.h"

/* Every port that can be opened lies in this much of a bitmap. */
#undef PAGE_SIZE
#define PAGE_SIZE 128

#include "legacy_devices.c"

SHRINK(SVA_MAX_DOMAINS, 3);
SHRINK(SVA_MAX_UNITS, 64);
SHRINK(LAUNCH_CPUID_RULES, 1);

struct domain domains[SVA_MAX_DOMAINS];

void *pool_take_page(void)
{
	return __CPROVER_allocate(PAGE_SIZE, true);
}

bool ioapic_route(const struct acpi *acpi, uint32_t isa_irq, uint32_t vector)
{
	check(vector == 0xe0 + isa_irq && isa_irq < 16, "a line gets a vector of its own");
	return either();
}

static bool is_open(const struct domain *domain, uint32_t half, uint32_t port)
{
	return !(((const uint8_t *)domain->io_bitmaps[half].raw)[port / 8] >> port % 8 & 1);
}

static uint32_t flag_for(uint32_t port)
{
	if (port - 0x1f0 < 8 || port == 0x3f6)
		return LAUNCH_ATA0;
	if (port - 0x170 < 8 || port == 0x376)
		return LAUNCH_ATA1;
	return port - 0x300 < 32 ? LAUNCH_NE2000 : 0;
}

PROOF(boot_legacy_devices)
{
	struct bundle bundle = {.domain_count = 2, .serial_port = any(uint16_t), .serial_irq = any(uint8_t)};
	uint32_t port = any_below(8 * PAGE_SIZE);

	for (uint32_t id = 1; id <= 2; id++) {
		domains[id].id = id;
		havoc(domains[id].header.flags);
	}
	legacy_devices_assign(&bundle, NULL);
	check(is_open(&domains[1], 0, port) == !!(domains[1].header.flags & flag_for(port)),
	      "a guest reaches exactly the ports of the devices that its image names");
	check(!is_open(&domains[1], 1, port), "and no high port");
	check(!is_open(&domains[1], 0, port) || (!is_open(&domains[2], 0, port) && port != bundle.serial_port),
	      "nobody else has them");
}
