#include "gate.inc"

	.section .gates, "ax"

	GATE alert_repeat, alert_repeat
