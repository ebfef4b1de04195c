/* No connection moves with a socket device: virtio's event tells the restored guest that all are gone. */
#include "virtio/vsock/state.h"

enum : uint32_t {
	VIRTIO_VSOCK_EVENT_TRANSPORT_RESET = 0
};

static void carry_refusals(struct vsock *vsock, struct piece *piece)
{
	piece_field(piece, vsock->refusal_count);
	if (!piece_expect(piece, vsock->refusal_count <= VSOCK_REFUSALS))
		return;
	for (uint32_t index = 0; index < vsock->refusal_count; index++) {
		piece_field(piece, vsock->refusals[index].cid);
		piece_field(piece, vsock->refusals[index].own_port);
		piece_field(piece, vsock->refusals[index].peer_port);
		piece_field(piece, vsock->refusals[index].type);
	}
}

void vsock_carry(struct virtio_device *device, struct piece *piece)
{
	const struct vsock_settings *settings = window_at(device->layout->settings);
	struct vsock *vsock = window_at(device->layout->state);

	piece_flag(piece, &vsock->is_sending);
	if (vsock->is_sending) {
		piece_field(piece, vsock->header);
		chain_carry(&vsock->outgoing, piece, VSOCK_TRANSMIT_QUEUE, VSOCK_TRANSMIT_QUEUE);
		piece_expect(piece, vsock->header.src_cid == settings->cid);
	}
	piece_flag(piece, &vsock->has_buffer);
	if (vsock->has_buffer) {
		chain_carry(&vsock->buffer, piece, VSOCK_RECEIVE_QUEUE, VSOCK_RECEIVE_QUEUE);
		piece_expect(piece, vsock->buffer.writable > sizeof(struct vsock_header));
	}
	carry_refusals(vsock, piece);
	vsock->owes_reset |= piece->loading;
}

void vsock_deliver_event(struct vsock *vsock)
{
	const uint32_t event = VIRTIO_VSOCK_EVENT_TRANSPORT_RESET;
	struct chain chain;

	while (vsock->owes_reset && virtio_has_budget(vsock->device) &&
	       chain_open(vsock->device, &chain, VSOCK_EVENT_QUEUE, VSOCK_EVENT_QUEUE)) {
		vsock->owes_reset = !chain_write(vsock->device, &chain, &event, sizeof(event));
		chain_close(vsock->device, &chain);
	}
}
