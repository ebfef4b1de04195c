/* From the switch to the guest. A packet stays in its channel until the guest has posted buffers for it. */
#include "virtio/net/state.h"

enum gathered : int32_t {
	TOO_FEW_BUFFERS = 0,
	TOO_LONG = -1,
};

static uint32_t next_buffer(uint32_t number)
{
	return number + 1 < NET_BUFFERS ? number + 1 : 0;
}

/* Opens chains until they hold the packet, and returns how many that takes. */
static int32_t gather(struct net *net)
{
	struct net_receiver *receiver = &net->receiver;
	uint32_t most = virtio_has_feature(net->device, NET_F_MRG_RXBUF) ? NET_BUFFERS : 1;
	uint32_t number = receiver->first;
	uint64_t room = 0;

	for (uint32_t index = 0; index < most; index++, number = next_buffer(number)) {
		if (index == receiver->count) {
			if (!chain_open(net->device, &receiver->buffers[number], NET_RECEIVE_QUEUE, number))
				return TOO_FEW_BUFFERS;
			receiver->count++;
		}
		room += receiver->buffers[number].writable;
		if (room >= receiver->size)
			return (int32_t)index + 1;
	}
	return TOO_LONG;
}

static bool fill(struct net *net, uint32_t buffers)
{
	struct net_receiver *receiver = &net->receiver;

	((struct net_header *)receiver->packet)->num_buffers = (uint16_t)buffers;
	for (uint32_t done = 0; buffers; buffers--) {
		struct chain *chain = &receiver->buffers[receiver->first];
		uint32_t size = (uint32_t)min(receiver->size - done, chain->writable);

		if (!chain_write(net->device, chain, receiver->packet + done, size))
			return false;
		chain_close(net->device, chain);
		done += size;
		receiver->first = --receiver->count ? next_buffer(receiver->first) : 0;
	}
	return true;
}

static void finish_checksum(struct net *net)
{
	net_finish_checksum(net->receiver.packet, net->receiver.size);
	virtio_spend(net->device, net->receiver.size);
}

static void next_segment(struct net *net)
{
	struct net_receiver *receiver = &net->receiver;

	receiver->packet = net_next_segment(&receiver->segmenter, &receiver->size);
	receiver->segmenting = receiver->packet;
	virtio_spend(net->device, NET_HEAD_SIZE);
	if (receiver->packet && !virtio_has_feature(net->device, NET_F_GUEST_CSUM))
		finish_checksum(net);
}

OUT_OF_LINE static void segment(struct net *net)
{
	net_start_segments(&net->receiver.segmenter, net->receiver.packet, net->receiver.size);
	next_segment(net);
}

static void begin(struct net *net, struct channel_record *record)
{
	struct net_receiver *receiver = &net->receiver;
	const struct net_header *header = (const struct net_header *)channel_bytes(record);
	bool takes_checksums = virtio_has_feature(net->device, NET_F_GUEST_CSUM);

	receiver->packet = channel_bytes(record);
	receiver->size = record->size;
	receiver->lost = false;
	if (net->port->bridges >> receiver->peer & 1)
		switch_learn(&net->stations, receiver->peer, receiver->packet + sizeof(*header));
	if (header->gso_type != NET_HDR_GSO_NONE) {
		uint32_t feature = header->gso_type == NET_HDR_GSO_TCPV4 ? NET_F_GUEST_TSO4 : NET_F_GUEST_TSO6;

		if (!takes_checksums || !virtio_has_feature(net->device, feature))
			segment(net);
	} else if (header->flags && !takes_checksums) {
		finish_checksum(net);
	}
}

/* Goes on with the record that has been begun. False if that must wait. */
static bool deliver(struct net *net)
{
	struct net_receiver *receiver = &net->receiver;

	while (receiver->packet) {
		int32_t buffers = virtio_has_budget(net->device) ? gather(net) : TOO_FEW_BUFFERS;

		if (buffers == TOO_LONG) {
			if (((struct net_header *)receiver->packet)->gso_type != NET_HDR_GSO_NONE) {
				segment(net);
				continue;
			}
			receiver->lost = true;
			virtio_spend(net->device, NET_HEAD_SIZE);
		} else if (buffers == TOO_FEW_BUFFERS || !fill(net, (uint32_t)buffers)) {
			return false;
		}
		receiver->packet = nullptr;
		if (receiver->segmenting)
			next_segment(net);
	}

	const struct channel *channel = &net->port->peers[receiver->peer].channel;

	channel_take(channel, channel_peek(channel));
	if (receiver->lost)
		net->traffic->undelivered++;
	else
		net->traffic->received++;
	return true;
}

static void drain(struct net *net, const struct channel *channel)
{
	struct channel_record *record = channel_peek(channel);

	if (!record)
		return;
	do
		begin(net, record);
	while (deliver(net) && (record = channel_peek(channel)));
	channel_offer_room(channel);
}

void net_receive(struct net *net)
{
	struct net_receiver *receiver = &net->receiver;
	const struct switch_port *port = net->port;

	if (receiver->packet) {
		if (!deliver(net))
			return;
		channel_offer_room(&port->peers[receiver->peer].channel);
	}
	/* The peer that was cut short last time comes last, so that a flood from one starves no other. */
	for (uint32_t turn = 0; turn < port->peer_count && !receiver->packet; turn++) {
		receiver->peer = receiver->peer + 1 < port->peer_count ? receiver->peer + 1 : 0;
		drain(net, &port->peers[receiver->peer].channel);
	}
}
