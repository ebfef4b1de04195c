#include "passthrough/devices.h"

#include "domain.h"
#include "memory.h"
#include "passthrough/messages.h"

enum {
	RESET_POLL_US = 20000,
	RESET_POLLS = 250,
};

static bool lacks_ram[SVA_MAX_DOMAINS];

/* Empty unless the domain has insecure_dma. */
static struct sva_range fixed_ram(uint32_t domain)
{
	return sva_system.domains[domain].insecure_dma ? sva_system.domains[domain].ram[1] : (struct sva_range){};
}

void passthrough_set_aside(void)
{
	for (uint32_t domain = 1; domain < sva_system.domain_count; domain++) {
		struct sva_range ram = fixed_ram(domain);

		for (uint64_t unit = ram.base / SVA_UNIT_SIZE; unit < (ram.base + ram.size) / SVA_UNIT_SIZE; unit++) {
			lacks_ram[domain] |= !(sva_system.free_units[unit / 64] & BIT(unit % 64));
			sva_system.free_units[unit / 64] &= ~BIT(unit % 64);
		}
	}
}

bool passthrough_has_its_ram(uint32_t domain)
{
	return !lacks_ram[domain];
}

static void sleep_through(uint32_t microseconds)
{
	for (uint64_t end = clock_now() + clock_from_us(microseconds); clock_now() < end;)
		sched_sleep(end);
}

bool passthrough_reset(void)
{
	for (uint32_t polls = 0; polls < RESET_POLLS; polls++) {
		if (sva_passthrough_reset() == SVA_OK)
			return true;
		sleep_through(RESET_POLL_US);
	}
	return false;
}

static bool has_devices(void)
{
	FOR_EACH_OWN_DEVICE(device)
		return true;
	return false;
}

static void bind(uint64_t address)
{
	struct sva_range fixed = fixed_ram(this_domain.id);

	if (address - fixed.base < fixed.size)
		require(sva_ram_bind(address, (uint32_t)(address / SVA_UNIT_SIZE)) == SVA_OK);
	else
		for (uint32_t held = memory_units_held(this_domain.id); memory_units_held(this_domain.id) == held;)
			memory_back(address);
	sched_poll();
}

void passthrough_bind_ram(void)
{
	const struct sva_range *ram = sva_system.domains[this_domain.id].ram;

	if (!has_devices())
		return;
	messages_reset();
	for (uint32_t range = 0; range < SVA_RAM_RANGES; range++)
		for (uint64_t offset = 0; offset < ram[range].size; offset += SVA_UNIT_SIZE)
			bind(ram[range].base + offset);
}

void passthrough_stop(void)
{
	struct sva_range fixed = fixed_ram(this_domain.id);

	if (!has_devices())
		return;
	messages_reset();
	passthrough_reset(); /* a device that stays away has been stopped all the same */
	for (uint64_t address = fixed.base; address < fixed.base + fixed.size; address += SVA_UNIT_SIZE) {
		int32_t unit = sva_ram_release(address);

		require(unit > 0);
		while (sva_ram_reclaim((uint32_t)unit) == SVA_BUSY)
			memory_wait_for_shootdown();
		sched_poll();
	}
}
