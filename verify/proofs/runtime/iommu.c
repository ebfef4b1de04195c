/*
 * The DMA tables and the invalidation queue, on units that do not snoop the tables, keep what they once saw, and take
 * any time to answer. One entry is watched, and stands for all.
 */
#define cpu_pause() (void)0

#include "model/small_machine.h"

SHRINK(SVA_UNIT_SIZE, 8192);
SHRINK(IOMMU_MAX_UNITS, 2);
SHRINK(IOMMU_QUEUE_STEPS, 2);
SHRINK(LAUNCH_CPUID_RULES, 1);
SHRINK(LAUNCH_SELECTORS, 1);
OPTION("--unwind 4");

enum {
	GUEST_UNITS = 2,
	FIRST_UNIT = 0x10000,
	FAULTS = 0x200,
};

static uint64_t dma_table[GUEST_UNITS * UNIT_SIZE / PAGE_SIZE];

#undef DMA_TABLE_BASE
#define DMA_TABLE_BASE dma_table

#include "iommu/dma.c"
#include "iommu/units.c"

struct self self;
struct sva_exit sva_exit;
static struct domain my_domain;
static uint8_t contents;
static uint64_t now, in_memory, in_iotlb[IOMMU_MAX_UNITS];
static uint32_t watched, step, asked, records_cleared;
static bool is_asked, contents_flushed;

uint64_t rdtsc(void)
{
	return now += host.tsc_hz / 2 + 1;
}

void panic(const char *reason)
{
	check(is_asked && now > host.tsc_hz, "only a unit that has had a second to answer causes a panic");
	assume(false);
}

void flush_cache(const volatile void *start, size_t size)
{
	if (start == &contents)
		contents_flushed = size == UNIT_SIZE;
	else if (sizeof(dma_table[0]) * watched - __CPROVER_POINTER_OFFSET((const void *)start) < size)
		in_memory = dma_table[watched];
}

static void finish_step(void)
{
	const uint64_t own_iotlb_with_drain = 0xe2 | (my_domain.id + 1ULL) << 16;

	if (iommu_queue[step][0] == own_iotlb_with_drain)
		in_iotlb[asked] = in_memory;
	check(iommu_queue[step][2] == (BIT(32) | 0x65) &&
		      iommu_queue[step][3] == host_physical((const void *)&step_done),
	      "a unit writes only to the word that is polled");
	step_done = 1;
	is_asked = false;
}

static uint32_t unit_with(uintptr_t address)
{
	uint32_t unit = (uint32_t)(address / FIRST_UNIT - 1);

	check(unit < iommu.unit_count, "only the units' registers are reached");
	return unit;
}

static bool is_in_a_record(uintptr_t address)
{
	return address % FIRST_UNIT - FAULTS < 16ULL * iommu.units[unit_with(address)].fault_count;
}

uint32_t mmio_load(uintptr_t address)
{
	if (address != (uintptr_t)&step_done)
		return (uint32_t)mmio_read(address, 4);
	if (is_asked && either())
		finish_step();
	return step_done;
}

uint64_t mmio_read(uintptr_t address, uint32_t size)
{
	check(is_in_a_record(address), "the core learns only what fault records say");
	return any(uint64_t);
}

void mmio_store(uintptr_t address, uint32_t value)
{
	if (address % FIRST_UNIT == IOMMU_IQT) {
		check(value == (step + 1) % IOMMU_QUEUE_STEPS * 32, "each unit takes the queue's next step");
		asked = unit_with(address);
		is_asked = true;
	} else if (address % FIRST_UNIT != IOMMU_FSTS) {
		check(is_in_a_record(address) && address % 16 == 12, "nothing that governs translation is written");
		records_cleared++;
	}
}

static void any_units(void)
{
	self.domain = &my_domain;
	my_domain.id = any_below(SVA_MAX_DOMAINS);
	host.tsc_hz = 1000;
	havoc(iommu.cap);
	havoc(iommu.ecap);
	iommu.unit_count = any_below(IOMMU_MAX_UNITS + 1);
	next_step = step = any_below(IOMMU_QUEUE_STEPS);
	step_done = either();
	__CPROVER_havoc_object(dma_table);
	watched = any_below(GUEST_UNITS * dma_entry_count());
	in_memory = dma_table[watched];
	for (uint32_t i = 0; i < IOMMU_MAX_UNITS; i++) {
		iommu.units[i] =
			(struct iommu_unit){FIRST_UNIT * (i + 1ULL), FIRST_UNIT * (i + 1ULL) + FAULTS, 1 + either()};
		in_iotlb[i] = in_memory;
	}
}

static void check_units_see(gpa_t address, uint64_t expected, uint64_t before)
{
	bool is_there = watched / dma_entry_count() == address.raw / UNIT_SIZE;

	for (uint32_t i = 0; i < iommu.unit_count; i++)
		check(in_iotlb[i] == (is_there ? expected : before), "every unit sees this change, and no other");
	check(is_unlocked(&iommu_lock) && !is_asked, "nothing is left to come");
}

PROOF(dma_map_unit)
{
	gpa_t address = {any_below(GUEST_UNITS * UNIT_SIZE)};
	uint32_t unit = any_below(SVA_MAX_UNITS);

	any_units();

	uint64_t before = in_memory, page = unit * UNIT_SIZE + watched % dma_entry_count() * PAGE_SIZE;

	dma_map_unit(address, unit, &contents);
	check_units_see(address, page | 3 | (iommu.cap >> 34 & 1) << 7 | (iommu.ecap >> 7 & 1) << 11, before);
	check(iommu.ecap & ECAP_SC || contents_flushed,
	      "a device that need not snoop finds the first contents in memory");
}

PROOF(dma_unmap_unit)
{
	gpa_t address = {any_below(GUEST_UNITS * UNIT_SIZE)};

	any_units();

	uint64_t before = in_memory;

	dma_unmap_unit(address);
	check_units_see(address, 0, before);
}

PROOF(sva_iommu_take_fault)
{
	any_units();
	check((iommu_take_fault() == SVA_OK) == records_cleared && !is_asked, "it takes one record, or none");
}
