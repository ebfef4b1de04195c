#include "memory/ept.h"

#include <memory/self_map.h>

#include "bundle_format.h"
#include "host/host.h"
#include "lock.h"
#include "vmx/vmcs_fields.h"

enum {
	PAGES_PER_UNIT = UNIT_SIZE / PAGE_SIZE
};

static _Atomic uint64_t *directory_entry(gpa_t address)
{
	return (_Atomic uint64_t *)EPT_DIRECTORY_BASE + address.raw / UNIT_SIZE;
}

static _Atomic uint64_t *page_entry(gpa_t address)
{
	return (_Atomic uint64_t *)EPT_TABLE_BASE + address.raw / PAGE_SIZE;
}

static uint64_t *page_table(gpa_t address)
{
	return (uint64_t *)EPT_TABLE_BASE + address.raw / UNIT_SIZE * PAGES_PER_UNIT;
}

static void publish(_Atomic uint64_t *entry, uint64_t value)
{
	atomic_store_explicit(entry, value, memory_order_release);
}

static uint64_t leaf(uint32_t unit, uint64_t offset)
{
	return (unit * UNIT_SIZE + (offset & PTE_ADDRESS)) | EPT_ANY_ACCESS | EPT_ALWAYS_WRITE_BACK;
}

static void link_page_table(gpa_t address)
{
	publish(directory_entry(address), self_map_physical(page_table(address)).raw | EPT_ANY_ACCESS);
}

bool ept_needs_page_tables(uint32_t launch_flags)
{
	return launch_flags & LAUNCH_SMALL_PAGES || host.itlb_multihit;
}

void ept_map_unit(gpa_t address, uint32_t unit)
{
	/* On some CPUs a guest can stop the machine through a large page in the instruction TLB (CVE-2018-12207). */
	uint64_t withheld = host.itlb_multihit ? EPT_EXECUTE : 0;

	publish(directory_entry(address), (leaf(unit, 0) | EPT_LARGE) & ~withheld);
}

void ept_map_nothing(gpa_t address)
{
	zero_words(page_table(address), PAGES_PER_UNIT);
	link_page_table(address);
}

void ept_map_page(gpa_t address, uint32_t unit)
{
	publish(page_entry(address), leaf(unit, address.raw % UNIT_SIZE));
}

/* Splits the page. A stale large entry is harmless: it maps the same frames, and the violation drops it. */
void ept_allow_execution(gpa_t address, uint32_t unit)
{
	if (*directory_entry(address) & EPT_EXECUTE)
		return;
	for (uint32_t i = 0; i < PAGES_PER_UNIT; i++)
		page_table(address)[i] = leaf(unit, i * PAGE_SIZE);
	link_page_table(address);
}

void ept_unmap_unit(gpa_t address)
{
	publish(directory_entry(address), 0);
}

uint32_t ept_unit_at(gpa_t address)
{
	uint64_t entry = *directory_entry(address);

	if (entry && !(entry & EPT_LARGE))
		entry = *page_entry(address);
	return (uint32_t)((entry & PTE_ADDRESS) / UNIT_SIZE);
}
