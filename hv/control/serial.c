#include "control/serial.h"

#include "base/util.h"
#include "control/panel.h"
#include "devices/uart_registers.h"

#include <senka/sva.h>
#include <stdarg.h>

#define STB_SPRINTF_IMPLEMENTATION
#define STB_SPRINTF_NOFLOAT
#define STB_SPRINTF_NOUNALIGNED
/* Even so it names the type, to skip such an argument, and the code generator refuses all floating point. */
#define double uint64_t
#include <stb_sprintf.h>
#undef double

enum {
	OUTBOX_SIZE = 4096,
	BATCH_WITHOUT_UART = 512, /* in a pass, for the screen alone */
	NO_CHANNEL = 0,
	NO_UART = 0xff,          /* what its line status reads as */
	MAX_BYTES_PER_PASS = 64, /* received */
};

static_assert(OUTBOX_SIZE >= BATCH_WITHOUT_UART + 2 * SERIAL_PIECE_SIZE + 16, "a piece may be all escapes");

/* Console text passes through here, so it is private to the control thread. */
SVA_CONTROL_PRIVATE static struct {
	uint8_t outbox[OUTBOX_SIZE];
	uint32_t added;
	uint32_t taken;
	uint8_t send_channel;
	uint8_t receive_channel;
	bool escaped;
	bool absent;
	uint32_t received; /* in this pass */
} serial;

void serial_init(void)
{
	serial.receive_channel = WIRE_LOG;
	/* A low trigger leaves twelve bytes' time for the control thread to get its turn. */
	sva_serial_write(UART_FCR, FCR_ENABLE | FCR_TRIGGER_4);
	sva_serial_write(UART_MCR, MCR_DTR | MCR_RTS | MCR_OUT2);
}

/* The interrupt is edge-triggered. With the line low for the whole pass, whatever is left over raises a new edge. */
void serial_begin(void)
{
	sva_serial_write(UART_IER, 0);
	serial.received = 0;
}

bool serial_receive(struct serial_byte *byte)
{
	while (serial.received < MAX_BYTES_PER_PASS) {
		uint8_t status = sva_serial_read(UART_LSR);

		serial.absent = status == NO_UART;
		if (serial.absent || !(status & LSR_DATA_READY))
			break;

		uint8_t value = sva_serial_read(UART_DATA);
		bool was_escaped = serial.escaped;

		serial.received++;
		serial.escaped = !was_escaped && value == WIRE_ESCAPE;
		if (was_escaped && value != WIRE_ESCAPE) {
			serial.receive_channel = value;
		} else if (!serial.escaped) {
			*byte = (struct serial_byte){serial.receive_channel, value};
			return true;
		}
	}
	return false;
}

bool serial_wants_more(void)
{
	return serial.added - serial.taken < (serial.absent ? BATCH_WITHOUT_UART : UART_FIFO_SIZE);
}

static void put(uint8_t value)
{
	require(serial.added - serial.taken < OUTBOX_SIZE);
	serial.outbox[serial.added++ % OUTBOX_SIZE] = value;
}

void serial_send(uint8_t channel, uint8_t value)
{
	panel_show(channel, value);
	if (channel != serial.send_channel) {
		put(WIRE_ESCAPE);
		put(channel);
		serial.send_channel = channel;
	}
	if (value == WIRE_ESCAPE)
		put(WIRE_ESCAPE);
	put(value);
}

void serial_print(uint8_t channel, const char *format, ...)
{
	char text[SERIAL_PIECE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	stbsp_vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (const char *next = text; *next; next++)
		serial_send(channel, (uint8_t)*next);
}

void serial_forget_channel(void)
{
	serial.send_channel = NO_CHANNEL;
}

bool serial_end(void)
{
	bool busy = serial.added != serial.taken;

	if (serial.absent)
		serial.taken = serial.added;
	else if (busy && sva_serial_read(UART_LSR) & LSR_HOLDING_EMPTY)
		for (int count = 0; count < UART_FIFO_SIZE && serial.taken != serial.added; count++)
			sva_serial_write(UART_DATA, serial.outbox[serial.taken++ % OUTBOX_SIZE]);
	sva_serial_write(UART_IER, IER_RECEIVED | (busy ? IER_TRANSMITTER_EMPTY : 0));
	return busy;
}
