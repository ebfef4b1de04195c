/* What a guest and the core can make the runtime do to a real device, which answers anything. */
#include "model/small_machine.h"

SHRINK(SVA_MAX_DEVICES, 2);
SHRINK(SVA_MAX_QUEUES, 1);
SHRINK(SVA_MAX_CHAINS, 1);
SHRINK(LAUNCH_CONFIG_WORDS, 24);
SHRINK(LAUNCH_CPUID_RULES, 1);
SHRINK(LAUNCH_SELECTORS, 1);
OPTION("--unwind 7");

#include "devices/device.h"

enum : uint64_t {
	SLOT = 1,
	CONFIG = 0x10000,
	RESET = 0x20000,
	SETTING = 0x30000,
	MSI = 16,
	MSIX = 20,
	MOST_VECTORS = 2,
};

static struct device my_device;

#define device_at(slot)     ((slot) == SLOT ? &my_device : NULL)
#define device_slot(device) SLOT

#include "iommu/passthrough.c"

struct self self;
struct sva_device sva_devices[SVA_MAX_DEVICES];
static struct domain my_domain;
static const struct host_function *const function = &my_device.host;
static uint64_t now;
static struct {
	uint32_t command, reset, setting;
	uint32_t stores;
	bool answers;
} hardware;

uint64_t rdtsc(void)
{
	return now;
}

void copy_bytes(void *to, const void *from, size_t size)
{
	check(to == &sva_devices[SLOT].msi && from == &my_device.config[MSI] && size == 12,
	      "the core is shown the guest's MSI, and nothing else");
}

static bool is_in_table(uintptr_t address)
{
	return address - BAR_PAGES_BASE - function->table.base < function->table.size;
}

uint32_t mmio_load(uintptr_t address)
{
	check(address - CONFIG < PCI_CFG_SPACE_SIZE || is_in_table(address), "only this device is read");
	return address == CONFIG ? my_device.template.config[0] ^ !hardware.answers : any(uint32_t);
}

static void store_in_table(uint64_t offset, uint32_t value)
{
	const uint32_t expected[] = {function->message_address, 0, function->first_vector + (uint32_t)offset / 16};

	check(offset / 16 < function->vectors && (offset % 16 == 12 || value == expected[offset % 16 / 4]),
	      "the MSI-X table holds only the messages that boot gave the device");
}

void mmio_store(uintptr_t address, uint32_t value)
{
	hardware.stores++;
	if (is_in_table(address))
		store_in_table(address - BAR_PAGES_BASE - function->table.base, value);
	else if (address == CONFIG + PCI_COMMAND)
		hardware.command = value;
	else if (address == RESET)
		hardware.reset = value;
	else if (address == SETTING)
		hardware.setting = value;
	else
		check((address == CONFIG + 4 * MSI && !(value & ~0x10000U)) ||
			      (address == CONFIG + 4 * MSIX && !(value & ~0x80000000U)),
		      "of the rest of configuration space, only the two enable bits are written");
}

uint64_t mmio_read(uintptr_t address, uint32_t size)
{
	uint64_t last = address + size - 1;

	check(ranges_contain(function->bars, PCI_STD_NUM_BARS, address - BAR_PAGES_BASE) &&
		      ranges_contain(function->bars, PCI_STD_NUM_BARS, last - BAR_PAGES_BASE),
	      "a guest's access stays in its device's BARs");
	check(!is_in_table(address) && !is_in_table(last), "it never reaches the MSI-X table");
	return any(uint64_t);
}

void mmio_write(uintptr_t address, uint32_t size, uint64_t value)
{
	mmio_read(address, size);
}

/* As boot leaves it: see boot_passthrough.c. */
static void any_device(void)
{
	struct host_function *own = &my_device.host;

	self.domain = &my_domain;
	my_domain.host_devices = either() << SLOT;
	__CPROVER_havoc_object(&my_device);
	own->config = CONFIG;
	own->reset.address = either() ? RESET : 0;
	own->setting_count = 1;
	own->settings[0].address = SETTING;
	own->msi_capability = either() ? MSI : 0;
	my_device.template.msix_capability = either() ? MSIX : 0;
	own->vectors = 1 + any_below(MOST_VECTORS);
	own->table =
		(struct sva_range){LAUNCH_HOST_BARS + (any(uint16_t) & ~7U), 16ULL * (own->vectors + any(uint8_t))};
	for (uint32_t i = 0; i < PCI_STD_NUM_BARS; i++)
		own->bars[i] =
			(struct sva_range){LAUNCH_HOST_BARS + (any(uint16_t) & ~15U), i < 2 ? any(uint16_t) & ~15U : 0};
	havoc(hardware);
	hardware.answers = either();
	hardware.stores = 0;
}

PROOF(passthrough_configuration)
{
	uint32_t word = any_below(LAUNCH_CONFIG_WORDS);

	any_device();

	uint32_t reset = hardware.reset, setting = hardware.setting, read = passthrough_read_config(&my_device, word);

	check(word >= 16 || read == my_device.config[word], "the header, with the BARs, is the virtual one");
	passthrough_follow_config(&my_device, word);
	check(hardware.reset == reset && hardware.setting == setting, "a guest neither resets its device nor moves it");
	if (word == PCI_COMMAND / 4)
		check(hardware.command == (0x402 | (my_device.config[word] & PCI_COMMAND_MASTER)),
		      "it chooses only whether that is a bus master");
}

PROOF(passthrough_registers)
{
	gpa_t address = {any(uint64_t)};
	uint64_t value = any(uint64_t);

	any_device();
	if (passthrough_access(address, 1U << any_below(4), either(), &value))
		check(address.raw - function->table.base < function->table.size, "the core sees the table alone");
}

PROOF(sva_passthrough_reset)
{
	any_device();
	self.domain = either() ? &my_domain : NULL;
	host.tsc_hz = 1000;
	now = any(uint32_t);
	havoc(my_domain.live_vcpus);
	havoc(my_domain.next_reset_step);

	const uint32_t stage = my_domain.reset_stage = any_below(DEVICES_FRESH + 1);
	const uint64_t due = my_domain.next_reset_step;
	enum sva_status status = passthrough_reset();

	check(is_unlocked(&my_domain.lock), "the lock is released");
	check(implies(status == SVA_OK, domain_devices_are(&my_domain, DEVICES_FRESH)), "success is the last stage");
	check(implies(my_domain.live_vcpus || now < due, !hardware.stores && my_domain.reset_stage == stage),
	      "the core resets no device under its guest, and cannot hurry a reset");
	if (my_domain.reset_stage == stage)
		return;
	check(my_domain.reset_stage == stage + 1 && my_domain.next_reset_step >= now + 100, "no stage is cut short");
	if (stage == DEVICES_USED || stage == DEVICES_RECOVERING)
		check(!(hardware.command & PCI_COMMAND_MASTER), "the device is stopped first, and left so");
	else if (function->reset.address)
		check(hardware.reset ==
			      (function->reset.value | (stage == DEVICES_STOPPING ? function->reset_bits : 0)),
		      "its reset is pulsed");
	if (stage == DEVICES_RECOVERING)
		check(hardware.answers && hardware.setting == function->settings[0].value,
		      "it is fresh only when it is back, with its BARs where boot found them");
}
