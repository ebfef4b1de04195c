/* A network device's private memory, and its two halves. */
#pragma once

#include "virtio/chain.h"
#include "virtio/link/traffic.h"
#include "virtio/net/offload.h"
#include "virtio/net/switch.h"

enum : uint32_t {
	NET_RECEIVE_QUEUE = 0,
	NET_TRANSMIT_QUEUE = 1,
	NET_BUFFERS = SVA_MAX_CHAINS - 1, /* the last chain is the sender's */
	NET_STATE_SIZE = 0x4000,          /* cli/senka/devices/net.py has the same */
};

struct net_sender {
	struct chain chain;
	uint64_t targets; /* not 0 while a packet waits for room; `head` has its start, and `chain` the rest */
	uint32_t size;
	bool has_spoofed;
	alignas(8) uint8_t head[NET_HEAD_SIZE];
};

struct net_receiver {
	uint8_t *packet; /* what the guest gets next, inside the oldest record from `peer`; or null */
	uint32_t size;
	uint32_t peer;
	bool segmenting;
	bool lost; /* a part of that record */
	/* Open chains, oldest first. The first one's header must say how many follow, so all are taken beforehand. */
	uint32_t first;
	uint32_t count;
	struct chain buffers[NET_BUFFERS];
	struct net_segmenter segmenter;
};

struct net {
	struct virtio_device *device; /* null while it is not running */
	const struct switch_port *port;
	struct traffic *traffic;
	bool receives_first;
	bool is_restored; /* and has yet to be served */
	bool owes_chain;  /* then: the sender's, whose packet is lost */
	struct net_sender sender;
	struct net_receiver receiver;
	struct switch_stations stations;
};

static_assert(sizeof(struct net) <= NET_STATE_SIZE && NET_MAX_PACKET <= CHANNEL_MAX_RECORD);

void net_send(struct net *net);
void net_receive(struct net *net);
/* At the first turn of one that is restored. */
void net_resume(struct net *net);
