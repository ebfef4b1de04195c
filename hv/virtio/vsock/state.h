/* A socket device's settings and private memory, and its two halves. cli/senka/devices/vsock.py has the same sizes. */
#pragma once

#include "virtio/chain.h"
#include "virtio/link/traffic.h"
#include "virtio/vsock/connections.h"
#include "virtio/vsock/vsock.h"

enum : uint32_t {
	VSOCK_RECEIVE_QUEUE = 0, /* each queue has one chain open at most, of the same number */
	VSOCK_TRANSMIT_QUEUE = 1,
	VSOCK_EVENT_QUEUE = 2,
	VSOCK_REFUSALS = 128,
	VSOCK_STATE_SIZE = 0x1000, /* and for each link: */
	VSOCK_LINK_SIZE = 0x6010,
};

struct vsock_peer {
	struct channel channel;
	uint64_t cid;
};

struct vsock_settings {
	uint32_t cid;
	uint32_t peer_count;
	struct vsock_peer peers[];
};

struct vsock_link {
	uint32_t swept;     /* the guest has been told of every dead connection from before this epoch */
	uint32_t delivered; /* of the oldest record's payload */
	bool to_signal;
	struct vsock_connections connections;
};

/* A connection that the guest has asked for in vain. */
struct vsock_refusal {
	uint64_t cid;
	uint32_t own_port;
	uint32_t peer_port;
	uint16_t type;
};

struct vsock {
	struct virtio_device *device; /* null while it is not running */
	const struct vsock_settings *settings;
	struct vsock_link *links; /* one for each peer, at VSOCK_STATE_SIZE */
	struct traffic *traffic;
	bool receives_first;
	bool owes_reset; /* of all connections, after a restore */

	bool is_sending; /* `header` has the start of a packet, with the `len` that is left in `outgoing` */
	struct vsock_header header;
	struct chain outgoing;

	bool has_buffer;
	struct chain buffer;
	uint32_t last_served; /* a peer */
	uint32_t refusal_count;
	struct vsock_refusal refusals[VSOCK_REFUSALS];
};

static_assert(sizeof(struct vsock) <= VSOCK_STATE_SIZE && sizeof(struct vsock_link) <= VSOCK_LINK_SIZE);

void vsock_send(struct vsock *vsock);
void vsock_receive(struct vsock *vsock);
/* False if some have to wait for buffers. */
bool vsock_deliver_refusals(struct vsock *vsock);
void vsock_deliver_event(struct vsock *vsock);
