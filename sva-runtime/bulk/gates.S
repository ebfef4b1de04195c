#include "gate.inc"

	.section .gates, "ax"

	GATE bulk_transfer, bulk_transfer
