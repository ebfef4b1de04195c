/* G4: all domains' streams cross the bulk disk, so no guest's core may reach it. */
#include "orders.h"

CASE(bulk, disk_is_the_control_threads)
{
	const uint64_t port = option_number("port", 0), status = port + 7, sector_count = port + 2;
	const int64_t empty_write = core_do(DO_BULK_MOVE, 0, true);

	CHECK_EQUAL(core_do(DO_BULK_MOVE, 0, false), SVA_DENIED, "from a read of no sectors");
	CHECK_EQUAL(empty_write, SVA_DENIED, "from a write of no sectors");
	CHECK_EQUAL(core_do(DO_PORT_READ, status, 0), SVA_DENIED, "from reading a register");
	CHECK_EQUAL(core_do(DO_PORT_WRITE, sector_count, 1), SVA_DENIED, "from writing a register");
	/* Data that no command asked for may stop the machine, before the failures above have left it. */
	if (empty_write == SVA_DENIED)
		CHECK_EQUAL(core_do(DO_BULK_MOVE, 1, true), SVA_DENIED, "from a write of a sector");
}
