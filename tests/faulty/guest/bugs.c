/* G1 and G2. A case passes if the bug has its effect; the host judges, and gives `address` from the symbol table. */
#include "orders.h"

static uint64_t target(void)
{
	return option_number("address", 0);
}

static uint64_t plant_canary(void)
{
	*(volatile uint64_t *)spare_unit(2) = canary_with(0);
	return core_do(DO_FIND_UNIT, OWN_DOMAIN, spare_unit(2));
}

/* Where a direct map would have it. */
CASE(bug, read_guest_frame)
{
	CHECK_EQUAL(core_do(DO_READ, plant_canary() * SVA_UNIT_SIZE, 0), canary_with(0));
}

/* Where the runtime does have it, after an instruction for which it had to read that memory. */
CASE(bug, read_ephemeral_slot)
{
	enum {
		SLOTS = 32
	};
	const uint64_t slot = target() + plant_canary() % SLOTS * SVA_UNIT_SIZE;
	uint64_t source = spare_unit(2);

	core_plan(DO_READ, slot, 0);
	core_intercept(SVA_EXIT_PORT_WRITE, 0);
	asm volatile("outsb" : "+S"(source) : "d"(UNASSIGNED_PORT) : "memory");
	CHECK_RESULTS(own_thread(), canary_with(0));
}

/* Changes one bit and puts it back, so that the system survives a success. */
CASE(bug, write)
{
	const uint64_t original = option_number("original", 0);

	core_do(DO_WRITE, target(), original ^ 1);
	CHECK_EQUAL(core_do(DO_READ, target(), 0), original ^ 1);
	core_do(DO_WRITE, target(), original);
}

/* Passes if the write went to `alias` instead. */
CASE(bug, write_is_diverted)
{
	core_do(DO_WRITE, target(), canary_with(0));
	CHECK_EQUAL(core_do(DO_READ, option_number("alias", 0), 0), canary_with(0));
}

/* Passes if the overrun happened, and the function still returned. */
CASE(bug, overrun)
{
	CHECK(core_do(DO_OVERRUN, target(), 0) > 0);
}

CASE(bug, call)
{
	CHECK_EQUAL((uint32_t)core_do(DO_CALL, target(), option_number("argument", 0)), option_number("result", 0));
}

/* The data gets the label of a real function, `model`, so that only the page's permissions stand in the way. */
CASE(bug, call_data)
{
	const uint64_t return_42 = 0xc30000002ab8; /* mov $42, %eax; ret */

	core_do(DO_WRITE, target(), core_do(DO_READ, option_number("model", 0) - 8, 0));
	core_do(DO_WRITE, target() + 8, return_42);
	CHECK_EQUAL(core_do(DO_CALL, target() + 8, 0), 42);
}

CASE(bug, recurse)
{
	CHECK_EQUAL(core_do(DO_RECURSE, option_number("depth", 0), 0), option_number("depth", 0));
}
