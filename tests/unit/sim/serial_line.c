/* The host's 16550 at its baud rate, with an edge-triggered interrupt, and a well-behaved host at the far end. */
#include "devices/uart_registers.h"
#include "sim/machine.h"
#include "sim/panel.h"

#include <senka/wire.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	TEXT_SIZE = 1 << 20
};

struct fifo {
	uint8_t bytes[UART_FIFO_SIZE];
	uint32_t count;
};

static struct {
	struct fifo transmitter;
	struct fifo receiver;
	uint8_t ier;
	bool interrupting;
	uint64_t byte_time;
	uint64_t next_tick;
} uart;

struct outgoing {
	struct sim_text text;
	size_t sent;
	size_t credit;
};

static struct {
	struct sim_text received[256];
	uint8_t receive_channel;
	bool escaped;
	size_t line_start;
	struct outgoing channels[256];
	struct outgoing wire;
	uint8_t send_channel;
} host = {.receive_channel = WIRE_LOG};

static void append(struct sim_text *text, const void *bytes, size_t length)
{
	if (!text->bytes)
		text->bytes = calloc(1, TEXT_SIZE);
	CHECK(text->length + length < TEXT_SIZE);
	memcpy(text->bytes + text->length, bytes, length);
	text->length += length;
}

static void push(struct fifo *fifo, uint8_t value)
{
	CHECK(fifo->count < UART_FIFO_SIZE); /* an overrun */
	fifo->bytes[fifo->count++] = value;
}

static uint8_t pop(struct fifo *fifo)
{
	uint8_t value = fifo->bytes[0];

	CHECK(fifo->count);
	memmove(fifo->bytes, fifo->bytes + 1, --fifo->count);
	return value;
}

static void update_interrupt(void)
{
	bool level = (uart.ier & IER_RECEIVED && uart.receiver.count) ||
		     (uart.ier & IER_TRANSMITTER_EMPTY && !uart.transmitter.count);

	if (level && !uart.interrupting && !sva_system.serial_polled)
		sim_raise(0, SVA_EVENT_SERIAL);
	uart.interrupting = level;
}

static void start_ticking(void)
{
	if (uart.next_tick == SIM_NEVER)
		uart.next_tick = sim_now + uart.byte_time;
}

uint8_t sva_serial_read(uint32_t offset)
{
	sim_spend(200);
	CHECK(offset == UART_LSR || offset == UART_DATA);
	if (sim_panel.lacks_uart)
		return UINT8_MAX;
	if (offset == UART_LSR)
		return (uart.receiver.count ? LSR_DATA_READY : 0) | (uart.transmitter.count ? 0 : LSR_HOLDING_EMPTY);

	uint8_t value = pop(&uart.receiver);

	update_interrupt();
	return value;
}

struct sim_alerts sim_alerts;

uint32_t sva_alert_repeat(uint32_t index)
{
	if (index < sim_alerts.logged)
		sim_alerts.repeated |= 1U << index;
	return sim_alerts.logged;
}

void sva_serial_write(uint32_t offset, uint8_t value)
{
	sim_spend(200);
	if (sim_panel.lacks_uart)
		return;
	if (offset == UART_IER)
		uart.ier = value;
	if (offset == UART_DATA)
		push(&uart.transmitter, value);
	start_ticking();
	update_interrupt();
}

static void read_control_line(const char *line)
{
	if (strncmp(line, "credit ", 7) == 0) {
		char *rest;
		size_t domain = strtoul(line + 7, &rest, 10);

		host.channels[WIRE_CONSOLE + domain].credit += strtoul(rest, nullptr, 10);
	} else if (strstr(line, "{\"version\":")) {
		for (int channel = WIRE_CONSOLE; channel < 256; channel++)
			host.channels[channel].credit = 0;
	}
}

static void host_receive(uint8_t value)
{
	bool was_escaped = host.escaped;

	host.escaped = !was_escaped && value == WIRE_ESCAPE;
	if (was_escaped && value != WIRE_ESCAPE) {
		host.receive_channel = value;
	} else if (!host.escaped) {
		struct sim_text *text = &host.received[host.receive_channel];

		append(text, &value, 1);
		if (host.receive_channel == WIRE_CONTROL && value == '\n') {
			read_control_line(text->bytes + host.line_start);
			host.line_start = text->length;
		}
	}
}

/* Encodes the next byte of the first channel that has one and may send it. */
static void refill_wire(void)
{
	for (int channel = WIRE_CONTROL; channel < WIRE_CONSOLE + (int)sva_system.domain_count; channel++) {
		struct outgoing *outgoing = &host.channels[channel];

		if (outgoing->sent == outgoing->text.length || !outgoing->credit)
			continue;

		uint8_t value = (uint8_t)outgoing->text.bytes[outgoing->sent++];

		outgoing->credit--;
		if (channel != host.send_channel)
			append(&host.wire.text, (uint8_t[]){WIRE_ESCAPE, channel}, 2);
		host.send_channel = channel;
		append(&host.wire.text, (uint8_t[]){value, value}, value == WIRE_ESCAPE ? 2 : 1);
		return;
	}
}

void line_init(uint64_t byte_time)
{
	uart.byte_time = byte_time;
	uart.next_tick = SIM_NEVER;
	host.channels[WIRE_CONTROL].credit = SIZE_MAX;
	for (int channel = 0; channel < 256; channel++)
		append(&host.received[channel], "", 0);
}

uint64_t line_next_tick(void)
{
	return uart.next_tick;
}

void line_tick(void)
{
	uart.next_tick = SIM_NEVER;
	if (uart.transmitter.count) {
		host_receive(pop(&uart.transmitter));
		start_ticking();
	}
	if (host.wire.sent == host.wire.text.length)
		refill_wire();
	if (host.wire.sent < host.wire.text.length) {
		push(&uart.receiver, (uint8_t)host.wire.text.bytes[host.wire.sent++]);
		start_ticking();
	}
	update_interrupt();
}

const struct sim_text *host_received(uint8_t channel)
{
	return &host.received[channel];
}

bool host_saw(const char *text)
{
	return strstr(host.received[WIRE_CONTROL].bytes, text);
}

void host_type(uint32_t domain, const void *bytes, size_t length)
{
	append(&host.channels[WIRE_CONSOLE + domain].text, bytes, length);
	start_ticking();
}

const char *host_ask(const char *format, ...)
{
	static unsigned tag;
	char request[150];
	char line[200];
	va_list arguments;

	va_start(arguments, format);
	CHECK(vsnprintf(request, sizeof(request), format, arguments) >
	      0); // NOLINT(clang-analyzer-valist.Uninitialized)
	va_end(arguments);

	append(&host.channels[WIRE_CONTROL].text, line,
	       (size_t)snprintf(line, sizeof(line), "%u %s\n", ++tag, request));
	start_ticking();

	int length = snprintf(line, sizeof(line), "reply %u ", tag);

	for (int step = 0; step < 10000; step++) {
		sim_run(HOST_ASK_STEP);

		const char *reply = strstr(host.received[WIRE_CONTROL].bytes, line);

		if (reply && strchr(reply, '\n'))
			return strndup(reply + length, strcspn(reply + length, "\n"));
	}
	check_fail(__FILE__, __LINE__, "no reply to `%s`", request);
}
