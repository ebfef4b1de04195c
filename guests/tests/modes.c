/* Exits are served in every processor mode. */
#include "case.h"
#include "legacy_modes.h"

enum {
	EFER_LONG_MODE = BIT(8) | BIT(10),
	SCRATCH = 0xa5,
};

extern uint64_t page_directory_pointers[];

static void check_tour(unsigned halts)
{
	static const uint32_t cr0[MODE_COUNT] = {
		[MODE_COMPATIBILITY] = CR0_PE | CR0_PG,
		[MODE_UNPAGED] = CR0_PE,
		[MODE_TWO_LEVEL] = CR0_PE | CR0_PG,
		[MODE_PAE] = CR0_PE | CR0_PG,
	};
	struct mode_view views[MODE_COUNT] = {};

	for (unsigned i = 0; i < COUNT(two_level_directory); i++)
		two_level_directory[i] = i * 4 * MIB | PTE_PRESENT | PTE_WRITABLE | PTE_LARGE;
	for (unsigned i = 0; i < COUNT(pae_pointers); i++)
		pae_pointers[i] = __builtin_align_down(page_directory_pointers[i], PAGE_SIZE) | PTE_PRESENT;
	memcpy((void *)REAL_MODE_CODE, real_mode_code, (uintptr_t)real_mode_code_end - (uintptr_t)real_mode_code);
	outb(UART_SCRATCH, SCRATCH);
	tour_modes(views, halts);

	for (unsigned mode = 0; mode < MODE_COUNT; mode++) {
		const struct mode_view *view = &views[mode];

		CHECK_EQUAL(view->vendor, cpuid(0, 0).ebx, "mode %u", mode);
		CHECK_EQUAL(view->efer & EFER_LONG_MODE, mode == MODE_COMPATIBILITY ? EFER_LONG_MODE : 0, "mode %u",
			    mode);
		CHECK_EQUAL(view->cr0 & (CR0_PE | CR0_PG), cr0[mode], "mode %u", mode);
		CHECK_EQUAL(view->ioapic_version, ioapic_read(IOAPIC_VERSION), "mode %u", mode);
		CHECK_EQUAL(view->scratch, SCRATCH, "mode %u", mode);
	}
}

CASE(modes, tour)
{
	check_tour(0);
}

/* Needs Multiboot, whose kernels may count on what a BIOS leaves behind, and apic=untouched. */
CASE(firmware, timer_ticks_in_real_mode)
{
	enum {
		TICKS = 4,
		TICK_US = 54925
	};

	check_tour(2); /* the first may have been waiting */

	const uint64_t start = rdtsc();

	check_tour(TICKS);

	const uint64_t elapsed = rdtsc() - start;

	CHECK_WITHIN(elapsed, ticks_from_us(TICKS * TICK_US) * 99 / 100, ticks_from_us(TICKS * TICK_US) * 101 / 100);
}
