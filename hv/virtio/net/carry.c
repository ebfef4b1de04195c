/* Only the open chains move with a network device. Packets on their way are lost, as on any network. */
#include "virtio/net/net.h"
#include "virtio/net/state.h"

#include <string.h>

enum {
	SHORTEST_FRAME = 60
};

void net_carry(struct virtio_device *device, struct piece *piece)
{
	struct net *net = window_at(device->layout->state);
	struct net_receiver *receiver = &net->receiver;
	bool is_sending = net->sender.targets || net->owes_chain;

	piece_flag(piece, &is_sending);
	if (is_sending)
		chain_carry(&net->sender.chain, piece, NET_TRANSMIT_QUEUE, NET_BUFFERS);
	piece_field(piece, receiver->first);
	piece_field(piece, receiver->count);
	if (!piece_expect(piece, receiver->first < NET_BUFFERS && receiver->count <= NET_BUFFERS))
		return;
	for (uint32_t index = 0; index < receiver->count; index++) {
		uint32_t number = (receiver->first + index) % NET_BUFFERS;

		chain_carry(&receiver->buffers[number], piece, NET_RECEIVE_QUEUE, number);
	}
	if (piece->loading) {
		net->is_restored = true;
		net->owes_chain = is_sending;
	}
}

/* A reverse ARP request (RFC 903), which needs no IP address. Switches beyond the bridge learn from its source. */
static void announce(const struct switch_port *port, const struct channel *channel)
{
	const uint32_t size = sizeof(struct net_header) + SHORTEST_FRAME;
	static const uint8_t request[] = {0x80, 0x35, 0, 1, 8, 0, MAC_SIZE, 4, 0, 3};
	struct channel_record *record = channel_peer_listens(channel) ? channel_reserve(channel, size) : nullptr;

	if (!record)
		return;

	uint8_t *frame = channel_bytes(record) + sizeof(struct net_header);
	uint8_t *type = frame + MAC_SIZE + MAC_SIZE, *addresses = type + sizeof(request);

	memset(channel_bytes(record), 0, size);
	memset(frame, 0xff, MAC_SIZE);
	memcpy(frame + MAC_SIZE, &port->mac, MAC_SIZE);
	memcpy(type, request, sizeof(request));
	memcpy(addresses, &port->mac, MAC_SIZE);
	memcpy(addresses + MAC_SIZE + 4, &port->mac, MAC_SIZE);
	channel_commit(channel, record, size, 0);
	channel_signal(channel);
}

void net_resume(struct net *net)
{
	if (net->owes_chain)
		chain_close(net->device, &net->sender.chain);
	net->is_restored = net->owes_chain = false;
	for (uint64_t rest = net->port->bridges; rest; rest &= rest - 1)
		announce(net->port, &net->port->peers[lowest_bit(rest)].channel);
}
