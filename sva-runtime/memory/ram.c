#include "memory/ram.h"

#include "guest/hypercall.h"
#include "host/panic.h"
#include "inspect/inspect.h"
#include "iommu/dma.h"
#include "memory/ephemeral.h"
#include "memory/ept.h"
#include "memory/shootdown.h"
#include "threads/domain.h"
#include "threads/thread.h"

static struct binding *binding_at(gpa_t address)
{
	return (struct binding *)BINDINGS_BASE + address.raw / UNIT_SIZE;
}

static struct binding *lock_binding(gpa_t address)
{
	lock_acquire(&self.domain->lock);
	return binding_at(address);
}

static enum sva_status unlock_with(enum sva_status status)
{
	lock_release(&self.domain->lock);
	return status;
}

static uint8_t *map_own_unit(uint32_t unit)
{
	uint8_t *bytes = ephemeral_map(unit, FRAME_WRITE);

	if (!bytes)
		panic("a domain cannot map its own unit");
	return bytes;
}

static OUT_OF_LINE void copy_from_image(uint8_t *to, uint64_t offset, uint64_t size)
{
	for (uint64_t done = 0, step; done < size; done += step) {
		uint64_t from = self.domain->image.raw + offset + done;
		const uint8_t *page = ephemeral_open_page((hpa_t){from & ~(PAGE_SIZE - 1)}, FRAME_READ);

		step = min(size - done, PAGE_SIZE - from % PAGE_SIZE);
		copy_bytes(to + done, page + from % PAGE_SIZE, step);
		ephemeral_close_page();
	}
}

/* Gives the page or unit around an address its first contents. The core has no say, so it cannot skip or change any. */
static void initialise(const struct binding *binding, uint32_t unit, gpa_t address, uint64_t size)
{
	uint64_t start = address.raw & ~(size - 1);
	uint8_t *bytes = map_own_unit(unit) + start % UNIT_SIZE;

	if (!binding->scrubbed)
		zero_words(bytes, size / 8);
	if (binding->released_in == self.domain->launch)
		return;
	for (uint32_t i = 0; i < LAUNCH_SEGMENTS; i++) {
		const struct launch_segment *segment = &self.domain->header.segments[i];

		if (!segment->size)
			continue;

		uint64_t from = max(start, segment->address);
		uint64_t to = min(start + size, segment->address + segment->size);

		if (from < to)
			copy_from_image(bytes + (from - start), segment->offset + (from - segment->address), to - from);
	}
}

enum sva_status ram_bind(uint64_t address, uint32_t unit)
{
	gpa_t at = {address};

	if (!domain_has_ram_at(self.domain, at))
		return SVA_INVALID;
	if (self.domain->header.flags & LAUNCH_INSECURE_DMA && address >= UNIT_SIZE && unit != address / UNIT_SIZE)
		return SVA_INVALID;

	struct binding *binding = lock_binding(at);

	if (!self.domain->live_vcpus)
		return unlock_with(SVA_DENIED);
	if (binding->unit)
		return unlock_with(SVA_EXISTS);

	enum sva_status status = frame_give(unit, self.domain->id, &binding->scrubbed);

	if (status != SVA_OK)
		return unlock_with(status);
	if (domain_has_small_pages(self.domain)) {
		ept_map_nothing(at);
	} else {
		initialise(binding, unit, at, UNIT_SIZE);
		ept_map_unit(at, unit);
	}
	if (self.domain->host_devices)
		dma_map_unit(at, unit, map_own_unit(unit));
	binding->unit = unit;
	self.domain->units++;
	self.domain->bound_units++;
	return unlock_with(SVA_OK);
}

static void merge_split_units(struct domain *domain)
{
	for (uint32_t i = 0; i < SVA_RAM_RANGES; i++)
		for (uint64_t offset = 0; offset < domain->header.ram[i].size; offset += UNIT_SIZE) {
			gpa_t address = {domain->header.ram[i].base + offset};

			if (ept_is_executable(address))
				ept_map_unit(address, binding_at(address)->unit);
		}
	domain->splits = 0;
	domain->merged_at = frame_shoot_down(domain->id);
	shootdown_serve();
}

/* A table serves another unit only when no CPU still has it cached for the last. Until then the guest faults again. */
static OUT_OF_LINE void allow_execution(struct domain *domain, gpa_t address, uint32_t unit)
{
	if (domain->splits == domain->split_tables)
		merge_split_units(domain);
	if (shootdown_has_passed(domain->merged_at))
		ept_split_unit(address, unit, domain->splits++);
}

bool ram_make_present(gpa_t address, bool executable)
{
	const struct binding *binding = lock_binding(address);
	uint32_t unit = binding->unit;

	if (unit && domain_has_small_pages(self.domain) && !ept_unit_at(address)) {
		initialise(binding, unit, address, PAGE_SIZE);
		ept_map_page(address, unit, binding->withheld);
	} else if (unit && executable && !ept_is_executable(address)) {
		allow_execution(self.domain, address, unit);
	}
	lock_release(&self.domain->lock);
	return unit;
}

enum sva_status ram_protect(gpa_t address, uint64_t size, uint16_t withheld)
{
	struct binding *binding = lock_binding(address);

	if (size == UNIT_SIZE)
		binding->withheld = withheld;
	else if (!ept_unit_at(address))
		return unlock_with(SVA_UNBOUND);
	binding->pinned = withheld & EPT_WRITE || (binding->pinned && size != UNIT_SIZE);
	for (gpa_t page = address; binding->unit && page.raw < address.raw + size; page.raw += PAGE_SIZE)
		if (ept_unit_at(page))
			ept_map_page(page, binding->unit, withheld);
	self.domain->rights_changed = true;
	return unlock_with(SVA_OK);
}

static int32_t release(gpa_t at, bool posted)
{
	if (!domain_has_ram_at(self.domain, at))
		return SVA_INVALID;

	struct binding *binding = lock_binding(at);
	uint32_t unit = binding->unit;

	if (!domain_devices_are(self.domain, DEVICES_IN_RESET))
		return unlock_with(SVA_DENIED);
	if (self.domain->live_vcpus && (binding->pinned || (!posted && !hypercall_use_release(at))))
		return unlock_with(SVA_DENIED);
	binding->released_in = self.domain->launch;
	if (!unit)
		return unlock_with(SVA_ABSENT);
	binding->unit = 0;
	self.domain->bound_units--;
	ept_unmap_unit(at);
	if (self.domain->host_devices)
		dma_unmap_unit(at);
	self.domain->released_at = frame_quarantine(unit);
	lock_release(&self.domain->lock);
	shootdown_serve();
	return (int32_t)unit;
}

int32_t ram_release(uint64_t address)
{
	return release((gpa_t){address}, false);
}

int32_t ram_release_posted(gpa_t address)
{
	return release(address, true);
}

void ram_zero_unit(uint32_t unit)
{
	zero_words(map_own_unit(unit), UNIT_SIZE / 8);
}

static void scrub(uint32_t unit)
{
	ram_zero_unit(unit);
	ephemeral_drop_all();
	frame_end_scrub(unit);
}

enum sva_status ram_reclaim(uint32_t unit)
{
	if (!self.domain)
		return SVA_DENIED;

	shootdown_serve();
	/* Only its owner scrubs a unit, so that no other domain's thread ever maps what it held. */
	enum sva_status status = frame_begin_scrub(unit, self.domain->id);

	if (status != SVA_OK)
		return status;
	scrub(unit);

	lock_acquire(&self.domain->lock);
	self.domain->units--;
	return unlock_with(SVA_OK);
}

enum sva_status ram_scrub(uint32_t unit)
{
	enum sva_status status = frame_begin_first_scrub(unit, self.thread->domain);

	if (status == SVA_OK)
		scrub(unit);
	return status;
}

SPECIALISED uint8_t *ram_map(gpa_t address, enum frame_access access)
{
	if (!domain_has_ram_at(self.domain, address))
		return NULL;

	/* If another vCPU releases the unit meanwhile, it stays in quarantine until this CPU leaves the runtime. */
	bool small = unlikely(domain_has_small_pages(self.domain));
	uint32_t unit = small ? ept_unit_at(address) : binding_at(address)->unit;
	uint8_t *bytes = unit ? ephemeral_map(unit, access) : NULL;

	if (small && access == FRAME_WRITE && bytes && inspect_may() && !ept_page_allows(address, EPT_WRITE))
		return inspect_divert_write(bytes + (address.raw % UNIT_SIZE & -PAGE_SIZE), address);
	return bytes ? bytes + address.raw % UNIT_SIZE : NULL;
}
