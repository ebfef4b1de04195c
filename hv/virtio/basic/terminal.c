#include "virtio/basic/terminal.h"

#include <linux/virtio_console.h>

#include "base/clock.h"
#include "devices/chipset.h"
#include "virtio/chain.h"

enum {
	RECEIVE_QUEUE,
	TRANSMIT_QUEUE,
	CONTROL_RECEIVE_QUEUE,
	CONTROL_TRANSMIT_QUEUE,
};

enum {
	PARCEL_SIZE = 256,
	ROOM_POLL_US = 2000, /* the serial line takes over a second to empty a full console */
};

/* Bytes on their way between a chain and the console, whose lock cannot be held across a copy. */
struct parcel {
	uint32_t start;
	uint32_t end;
	uint8_t bytes[PARCEL_SIZE];
};

SVA_DOMAIN_PRIVATE static struct {
	struct parcel input; /* outlasts a reset, as the console's own queue does */
	struct parcel output;
	struct chain sending;
	bool is_sending;
	bool port_exists;
	bool port_is_open;
	uint32_t owed; /* the control messages to send, as a bit for each event, which is also their order */
} terminal;

void terminal_reset(void)
{
	terminal.is_sending = terminal.port_exists = terminal.port_is_open = false;
	terminal.owed = 0;
	terminal.output.start = terminal.output.end = 0;
}

void terminal_drop_input(void)
{
	terminal.input.start = terminal.input.end = 0;
}

static void receive(struct virtio_device *device)
{
	struct parcel *input = &terminal.input;
	struct chain chain;

	while (virtio_has_budget(device)) {
		if (input->start == input->end) {
			input->start = 0;
			input->end = chipset_console_read(input->bytes, PARCEL_SIZE);
		}
		if (!input->end || !chain_open(device, &chain, RECEIVE_QUEUE, RECEIVE_QUEUE))
			return;

		uint32_t size = (uint32_t)min(input->end - input->start, chain.writable);

		if (!chain_write(device, &chain, input->bytes + input->start, size))
			return;
		input->start += size;
		chain_close(device, &chain);
	}
}

/* A chain is given back only when all of it is in the console, so a guest that powers off then loses nothing. */
static void transmit(struct virtio_device *device)
{
	struct parcel *output = &terminal.output;

	while (virtio_has_budget(device)) {
		output->start += chipset_console_write(output->bytes + output->start, output->end - output->start);
		if (output->start < output->end) {
			virtio_serve_by(device, clock_now() + clock_from_us(ROOM_POLL_US));
			return;
		}
		if (terminal.is_sending && !terminal.sending.readable) {
			chain_close(device, &terminal.sending);
			terminal.is_sending = false;
		}
		if (!terminal.is_sending && !chain_open(device, &terminal.sending, TRANSMIT_QUEUE, TRANSMIT_QUEUE))
			return;
		terminal.is_sending = true;

		uint32_t size = (uint32_t)min(terminal.sending.readable, PARCEL_SIZE);

		if (!chain_read(device, &terminal.sending, output->bytes, size))
			return;
		output->start = 0;
		output->end = size;
	}
}

static void take_message(struct virtio_console_control message)
{
	if (message.event == VIRTIO_CONSOLE_DEVICE_READY && message.value && !terminal.port_exists) {
		terminal.port_exists = true;
		terminal.owed |= BIT(VIRTIO_CONSOLE_PORT_ADD);
	} else if (message.event == VIRTIO_CONSOLE_PORT_READY && message.value && !message.id) {
		terminal.owed |= BIT(VIRTIO_CONSOLE_CONSOLE_PORT) | BIT(VIRTIO_CONSOLE_PORT_OPEN);
	} else if (message.event == VIRTIO_CONSOLE_PORT_OPEN && !message.id) {
		terminal.port_is_open = message.value;
	}
}

/* There is one port. These messages are only there to say when the guest listens: Linux drops what comes sooner. */
static void exchange_messages(struct virtio_device *device)
{
	struct virtio_console_control message;
	struct chain chain;

	while (virtio_has_budget(device) &&
	       chain_open(device, &chain, CONTROL_TRANSMIT_QUEUE, CONTROL_TRANSMIT_QUEUE)) {
		if (chain_read(device, &chain, &message, sizeof(message)))
			take_message(message);
		chain_close(device, &chain);
	}
	while (terminal.owed && chain_open(device, &chain, CONTROL_RECEIVE_QUEUE, CONTROL_RECEIVE_QUEUE)) {
		message = (struct virtio_console_control){.event = (uint16_t)lowest_bit(terminal.owed), .value = 1};
		terminal.owed &= terminal.owed - 1;
		(void)chain_write(device, &chain, &message,
				  sizeof(message)); /* a buffer that is too small gets nothing */
		chain_close(device, &chain);
	}
}

void terminal_serve(struct virtio_device *device)
{
	bool has_ports = virtio_has_feature(device, VIRTIO_CONSOLE_F_MULTIPORT);

	if (has_ports)
		exchange_messages(device);
	if (terminal.port_is_open || !has_ports)
		receive(device);
	transmit(device);
}

static void carry_parcel(struct parcel *parcel, struct piece *piece)
{
	uint32_t size = parcel->end - parcel->start;

	piece_field(piece, size);
	if (!piece_expect(piece, size <= PARCEL_SIZE))
		return;
	if (piece->loading)
		*parcel = (struct parcel){.end = size};
	piece_bytes(piece, parcel->bytes + parcel->start, size);
}

void terminal_carry(struct piece *piece)
{
	const uint32_t messages =
		BIT(VIRTIO_CONSOLE_PORT_ADD) | BIT(VIRTIO_CONSOLE_CONSOLE_PORT) | BIT(VIRTIO_CONSOLE_PORT_OPEN);

	carry_parcel(&terminal.input, piece);
	carry_parcel(&terminal.output, piece);
	piece_flag(piece, &terminal.port_is_open);
	piece_field(piece, terminal.owed);
	piece_flag(piece, &terminal.is_sending);
	if (terminal.is_sending)
		chain_carry(&terminal.sending, piece, TRANSMIT_QUEUE, TRANSMIT_QUEUE);
	piece_expect(piece, !(terminal.owed & ~messages));
	if (piece->loading) /* in doubt a driver had better hear of its port twice than never */
		terminal.port_exists = terminal.port_is_open || terminal.owed;
}
