/* G4: all domains' streams cross the bulk disk, so no guest's core may reach it. */
#include "orders.h"

CASE(bulk, disk_is_the_control_threads)
{
	CHECK_EQUAL(core_do(DO_BULK_TRANSFER, 0, 0), SVA_DENIED);
	CHECK_EQUAL(core_do(DO_BULK_TRANSFER, 0, 1), SVA_DENIED);
}
