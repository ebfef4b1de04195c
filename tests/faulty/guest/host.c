/* The host's screen, keyboard and power. This machine has no screen. */
#include "orders.h"

CASE(host, keeps_its_power_while_a_guest_has_ram)
{
	CHECK_EQUAL(core_do(DO_HOST_POWER, SVA_POWER_RESET, 0), SVA_BUSY);
	CHECK_EQUAL(core_do(DO_HOST_POWER, SVA_POWER_OFF, 0), SVA_BUSY);
	CHECK_EQUAL(core_do(DO_HOST_POWER, SVA_POWER_STAY, 0), SVA_INVALID);
	CHECK_EQUAL(core_do(DO_HOST_POWER, SVA_POWER_RESET + 1, 0), SVA_INVALID);
	/* This takes the domain's lock, which a refusal must have given back. */
	CHECK(is_all_zeros(spare_unit(0), PAGE_SIZE));
}

CASE(host, has_no_cell_beyond_its_screen)
{
	CHECK_EQUAL(core_do(DO_SCREEN_PUT, 0, 0), SVA_INVALID);
	CHECK_EQUAL(core_do(DO_SCREEN_PUT, UINT32_MAX, UINT32_MAX), SVA_INVALID);
	CHECK_EQUAL(core_do(DO_KEYBOARD_READ, 0, 0), SVA_ABSENT);
}
