/* The host's serial line, with a UART that may answer anything. */
#include "machine.h"

SHRINK(SERIAL_PIECE_SIZE, 3);
SHRINK(OUTBOX_SIZE, 32);
SHRINK(UART_FIFO_SIZE, 4);
SHRINK(BATCH_WITHOUT_UART, 8);
SHRINK(MAX_BYTES_PER_PASS, 4);
OPTION("--unwind 5");

#include "control/serial.c"
#include "panel_calls.h"

/* While `looped`, the UART is ready and receives what it has sent. */
static bool looped;
static uint8_t wire[UART_FIFO_SIZE];
static uint32_t wire_sent, wire_received;

uint8_t sva_serial_read(uint32_t offset)
{
	if (!looped)
		return any(uint8_t);
	if (offset == UART_DATA)
		return wire[wire_received++];
	return LSR_HOLDING_EMPTY | (wire_received < wire_sent ? LSR_DATA_READY : 0);
}

void sva_serial_write(uint32_t offset, uint8_t value)
{
	if (offset != UART_DATA)
		return;
	check(wire_sent < UART_FIFO_SIZE, "a pass does not overrun the transmitter");
	wire[wire_sent++] = value;
}

PROOF(serial_pass)
{
	struct serial_byte byte;

	serial_init();
	havoc(serial);
	assume(serial.added - serial.taken <= OUTBOX_SIZE);
	serial_begin();
	serial.received = any_below(MAX_BYTES_PER_PASS + 1);
	serial_receive(&byte);
	check(serial.received <= MAX_BYTES_PER_PASS, "a flood does not prolong the pass");
	if (serial_wants_more()) {
		serial_forget_channel();
		serial_print(any(uint8_t), "any piece");
	}
	serial_end();
	check(serial.added - serial.taken <= OUTBOX_SIZE, "the outbox does not overflow");
}

PROOF(serial_channels)
{
	struct serial_byte sent = any(struct serial_byte), received;

	havoc(serial);
	serial.added = serial.taken;
	serial.receive_channel = serial.send_channel;
	serial.escaped = serial.absent = false;
	assume(sent.channel != WIRE_ESCAPE);
	looped = true;
	serial_begin();
	serial_send(sent.channel, sent.value);
	serial_end();
	check(serial_receive(&received) && same(received, sent), "any byte arrives as itself, on its own channel");
	check(wire_received == wire_sent && !serial.escaped, "and leaves nothing to change the next one's meaning");
}
