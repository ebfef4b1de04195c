/*
 * From the guest to its links. This never waits for the guest's own receive buffers: Linux stops taking packets while
 * its replies pile up, so a peer could then wedge the device.
 */
#include "virtio/vsock/state.h"

/* Far more than on a switch, since giving up costs the connections. */
static const struct channel_patience patience = {.most_us = 1000000, .us_per_kib = 100};

/*
 * Resets a request, and a packet of unknown type unless that is a reset itself. If too many wait for buffers already,
 * the guest's attempt times out instead.
 */
static void refuse(struct vsock *vsock)
{
	const struct vsock_header *header = &vsock->header;
	bool is_owed = header->type == VSOCK_TYPE_STREAM ? header->op == VSOCK_OP_REQUEST : header->op != VSOCK_OP_RST;

	if (!is_owed || vsock->refusal_count == VSOCK_REFUSALS)
		return;
	vsock->refusals[vsock->refusal_count++] =
		(struct vsock_refusal){header->dst_cid, header->src_port, header->dst_port, header->type};
	vsock_deliver_refusals(vsock);
}

static bool admit(struct vsock *vsock)
{
	struct vsock_header *header = &vsock->header;

	if (!chain_read(vsock->device, &vsock->outgoing, header, sizeof(*header))) {
		vsock->traffic->malformed++;
		return false;
	}
	if (header->src_cid != vsock->settings->cid) {
		vsock->traffic->spoofed++;
		return false;
	}
	return true;
}

static bool is_well_formed(const struct vsock *vsock)
{
	const struct vsock_header *header = &vsock->header;

	return header->type == VSOCK_TYPE_STREAM && header->op >= VSOCK_OP_REQUEST &&
	       header->op <= VSOCK_OP_CREDIT_REQUEST &&
	       header->len <= (header->op == VSOCK_OP_RW ? vsock->outgoing.readable : 0);
}

/* The peers' count if none has it. */
static uint32_t peer_with(const struct vsock_settings *settings, uint64_t cid)
{
	uint32_t peer = 0;

	while (peer < settings->peer_count && settings->peers[peer].cid != cid)
		peer++;
	return peer;
}

static void drop(struct vsock *vsock, _Atomic uint64_t *reason)
{
	++*reason;
	refuse(vsock);
	vsock->is_sending = false;
}

/* Sends the packet, or its next piece. False if that must wait. */
static bool forward(struct vsock *vsock, const struct channel *channel, struct vsock_link *link)
{
	struct vsock_header *header = &vsock->header;
	struct vsock_connections *table = &link->connections;
	struct vsock_connection *connection = connections_find(table, header->src_port, header->dst_port);
	uint32_t epoch = channel_epoch(channel);
	bool may_open = header->op == VSOCK_OP_REQUEST && table->count < VSOCK_MAX_CONNECTIONS;

	if (!is_well_formed(vsock)) {
		/* What follows must not arrive as if nothing were missing. */
		if (connection && connection->epoch == epoch)
			channel_break(channel);
		drop(vsock, &vsock->traffic->malformed);
		return true;
	}
	/* The guest has had a reset for a connection that is unknown, and will have one for a dead one. */
	if (!(connection ? connection->epoch == epoch : may_open) || !channel_peer_listens(channel)) {
		drop(vsock, &vsock->traffic->unreachable);
		return true;
	}

	uint32_t payload = (uint32_t)min(header->len, VSOCK_MAX_PAYLOAD);
	uint32_t size = (uint32_t)sizeof(*header) + payload;
	struct channel_record *record = channel_reserve(channel, size);

	if (!record) {
		if (channel_wait(channel, vsock->device, patience))
			return false;
		channel_break(channel);
		drop(vsock, &vsock->traffic->congested);
		return true;
	}

	struct vsock_header *copy = (struct vsock_header *)channel_bytes(record);

	*copy = *header;
	copy->len = payload;
	if (payload && !chain_read(vsock->device, &vsock->outgoing, copy + 1, payload))
		return false;
	channel_commit(channel, record, size, epoch);
	link->to_signal = true;
	if (!connection)
		connections_add(table, header->src_port, header->dst_port, epoch);
	else if (header->op == VSOCK_OP_RST)
		connections_remove(table, connection);
	header->len -= payload;
	vsock->is_sending = header->len;
	vsock->traffic->sent += !header->len;
	return true;
}

void vsock_send(struct vsock *vsock)
{
	const struct vsock_settings *settings = vsock->settings;

	while (virtio_has_budget(vsock->device)) {
		if (!vsock->is_sending) {
			if (!chain_open(vsock->device, &vsock->outgoing, VSOCK_TRANSMIT_QUEUE, VSOCK_TRANSMIT_QUEUE))
				break;
			vsock->is_sending = admit(vsock);
		}
		if (vsock->is_sending) {
			uint32_t peer = peer_with(settings, vsock->header.dst_cid);

			if (peer == settings->peer_count)
				drop(vsock, &vsock->traffic->unreachable);
			else if (!forward(vsock, &settings->peers[peer].channel, &vsock->links[peer]))
				break;
		}
		if (!vsock->is_sending)
			chain_close(vsock->device, &vsock->outgoing);
	}
	for (uint32_t peer = 0; peer < settings->peer_count; peer++) {
		if (vsock->links[peer].to_signal)
			channel_signal(&settings->peers[peer].channel);
		vsock->links[peer].to_signal = false;
	}
}
