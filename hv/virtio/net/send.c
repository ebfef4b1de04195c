/* From the guest to the switch. Every check is made on the core's copy, which is also what the receivers get. */
#include "control/notice.h"
#include "virtio/net/state.h"

#include <string.h>

/* With one peer, waiting holds up nobody else. */
static struct channel_patience patience(const struct net *net)
{
	return (struct channel_patience){.most_us = 10000, .us_per_kib = net->port->peer_count == 1 ? 64 : 4};
}

static const struct channel *channel_to(const struct net *net, uint64_t peers)
{
	return &net->port->peers[lowest_bit(peers)].channel;
}

OUT_OF_LINE static void count_spoof(struct net *net)
{
	net->traffic->spoofed++;
	if (!net->sender.has_spoofed)
		control_notice(
			"network device 00:%02x.0 sent from an address that is not its own; such frames are dropped",
			net->device->slot);
	net->sender.has_spoofed = true;
}

/* Reads the start of a packet, and returns the peers that it is for. */
static uint64_t admit(struct net *net)
{
	struct net_sender *sender = &net->sender;
	const uint8_t *frame = sender->head + sizeof(struct net_header);
	uint32_t size = sender->size = sender->chain.readable;

	if (size < NET_MIN_PACKET || size > NET_MAX_PACKET ||
	    !chain_read(net->device, &sender->chain, sender->head, (uint32_t)min(size, NET_HEAD_SIZE)) ||
	    !net_check_header(sender->head, size, net->device->features)) {
		net->traffic->malformed++;
		return 0;
	}
	if (!switch_may_send_from(net->port, frame)) {
		count_spoof(net);
		return 0;
	}

	uint64_t targets = switch_route(net->port, &net->stations, frame);

	if (!targets)
		net->traffic->unreachable++;
	return targets;
}

/* Drops the targets that cannot have the packet. False if it is to wait for one of the others. */
static bool find_room(struct net *net)
{
	struct net_sender *sender = &net->sender;
	bool ready = true;
	bool any_listens = false;

	for (uint64_t left = sender->targets; left; left &= left - 1) {
		const struct channel *channel = channel_to(net, left);

		if (channel_peer_listens(channel)) {
			any_listens = true;
			if (LIKELY(channel_reserve(channel, sender->size)))
				continue;
			if (channel_wait(channel, net->device, patience(net))) {
				ready = false;
				continue;
			}
			net->traffic->congested++;
		}
		sender->targets &= ~BIT(lowest_bit(left));
	}
	if (!any_listens)
		net->traffic->unreachable++;
	return ready;
}

/* Every target has room. The first one's record is committed last, since its receiver may then change it. */
static void forward(struct net *net)
{
	struct net_sender *sender = &net->sender;
	uint32_t size = sender->size;
	uint32_t head_size = (uint32_t)min(size, NET_HEAD_SIZE);
	const struct channel *first = channel_to(net, sender->targets);
	struct channel_record *original = channel_reserve(first, size);

	memcpy(channel_bytes(original), sender->head, head_size);
	if (size > head_size &&
	    !chain_read(net->device, &sender->chain, channel_bytes(original) + head_size, size - head_size)) {
		net->traffic->malformed++;
		return;
	}
	for (uint64_t left = sender->targets & (sender->targets - 1); left; left &= left - 1) {
		struct channel_record *copy = channel_reserve(channel_to(net, left), size);

		memcpy(channel_bytes(copy), channel_bytes(original), size);
		channel_commit(channel_to(net, left), copy, size, 0);
		virtio_spend(net->device, size);
	}
	channel_commit(first, original, size, 0);
	net->traffic->sent++;
}

void net_send(struct net *net)
{
	struct net_sender *sender = &net->sender;
	uint64_t reached = 0;

	while (virtio_has_budget(net->device)) {
		if (!sender->targets) {
			if (!chain_open(net->device, &sender->chain, NET_TRANSMIT_QUEUE, NET_BUFFERS))
				break;
			sender->targets = admit(net);
		}
		if (sender->targets && !find_room(net))
			break;
		if (sender->targets)
			forward(net);
		reached |= sender->targets;
		sender->targets = 0;
		chain_close(net->device, &sender->chain);
	}
	for (; reached; reached &= reached - 1)
		channel_signal(channel_to(net, reached));
}
