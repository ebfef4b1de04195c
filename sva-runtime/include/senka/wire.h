/*
 * The host's serial line carries several channels each way. WIRE_ESCAPE and a channel byte select the channel of
 * the bytes that follow; WIRE_ESCAPE twice is that byte itself. docs/management.md has the control channel's lines.
 */
#pragma once

enum wire_byte {
	WIRE_ESCAPE = 0x10,
	WIRE_LOG = 'L', /* also the channel before the first escape */
	WIRE_CONTROL = 'C',
	WIRE_ALERT = 'M', /* for one line only, which the runtime may put anywhere in the core's stream */
	WIRE_STREAM = 'S',
	WIRE_CONSOLE = 0x80, /* plus the domain's number */
};
