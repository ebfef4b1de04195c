/* Code in more 2 MiB units than Senka has page tables to split them with. */
#include "case.h"

enum {
	ROUNDS = 3,
	MOV_TO_EAX = 0xb8,
	RET = 0xc3,
};

static uint32_t unit_count(void)
{
	return spare_ram().size / LARGE_PAGE_SIZE;
}

static uint8_t *code_in(uint32_t unit)
{
	return (uint8_t *)(spare_ram().base + (uint64_t)unit * LARGE_PAGE_SIZE + unit * PAGE_SIZE);
}

static void call_each(void)
{
	for (uint32_t step = 0; step < ROUNDS * unit_count(); step++) {
		/* The CPUs go opposite ways, so each runs from tables that the other is about to take. */
		const uint32_t unit = cpu_index() % 2 ? unit_count() - 1 - step % unit_count() : step % unit_count();

		CHECK_EQUAL(((uint32_t (*)(void))code_in(unit))(), unit);
	}
}

CASE(code_pages, every_unit_runs_its_own_code)
{
	CHECK(unit_count() > 40);
	for (uint32_t unit = 0; unit < unit_count(); unit++) {
		uint8_t *code = code_in(unit);

		code[0] = MOV_TO_EAX;
		memcpy(code + 1, &unit, sizeof(unit));
		code[1 + sizeof(unit)] = RET;
	}
	on_all_cpus(call_each);
}
