/* From the links to the guest: of each connection, all that was sent before a loss, and then a reset. */
#include "virtio/vsock/state.h"

/* One without room for a header and a byte goes back empty. */
static bool find_buffer(struct vsock *vsock)
{
	while (virtio_has_budget(vsock->device)) {
		if (!vsock->has_buffer &&
		    !chain_open(vsock->device, &vsock->buffer, VSOCK_RECEIVE_QUEUE, VSOCK_RECEIVE_QUEUE))
			return false;
		vsock->has_buffer = vsock->buffer.writable > sizeof(struct vsock_header);
		if (vsock->has_buffer)
			return true;
		chain_close(vsock->device, &vsock->buffer);
	}
	return false;
}

static bool fill_buffer(struct vsock *vsock, const struct vsock_header *header, const uint8_t *payload)
{
	if (!chain_write(vsock->device, &vsock->buffer, header, sizeof(*header)) ||
	    (header->len && !chain_write(vsock->device, &vsock->buffer, payload, header->len)))
		return false;
	chain_close(vsock->device, &vsock->buffer);
	vsock->has_buffer = false;
	return true;
}

static bool deliver_reset(struct vsock *vsock, const struct vsock_refusal *refusal)
{
	struct vsock_header header = {
		.src_cid = refusal->cid,
		.dst_cid = vsock->settings->cid,
		.src_port = refusal->peer_port,
		.dst_port = refusal->own_port,
		.type = refusal->type,
		.op = VSOCK_OP_RST,
	};

	return find_buffer(vsock) && fill_buffer(vsock, &header, nullptr);
}

bool vsock_deliver_refusals(struct vsock *vsock)
{
	while (vsock->refusal_count && deliver_reset(vsock, &vsock->refusals[vsock->refusal_count - 1]))
		vsock->refusal_count--;
	return !vsock->refusal_count;
}

/* Resets the connections from before `epoch`. False if that must wait. */
OUT_OF_LINE static bool sweep(struct vsock *vsock, uint64_t cid, struct vsock_link *link, uint32_t epoch)
{
	for (struct vsock_connection *dead; (dead = connections_find_before(&link->connections, epoch));) {
		if (!deliver_reset(vsock,
				   &(struct vsock_refusal){cid, dead->own_port, dead->peer_port, VSOCK_TYPE_STREAM}))
			return false;
		connections_remove(&link->connections, dead);
	}
	link->swept = epoch;
	return true;
}

static void take(const struct channel *channel, struct vsock_link *link, struct channel_record *record,
		 _Atomic uint64_t *outcome)
{
	channel_take(channel, record);
	link->delivered = 0;
	++*outcome;
}

/* Delivers the record, or as much of it as a buffer holds. False if that must wait. */
static bool deliver(struct vsock *vsock, const struct channel *channel, struct vsock_link *link,
		    struct channel_record *record)
{
	const struct vsock_header *whole = (const struct vsock_header *)channel_bytes(record);
	struct vsock_connections *table = &link->connections;
	struct vsock_connection *connection = connections_find(table, whole->dst_port, whole->src_port);
	bool may_open = whole->op == VSOCK_OP_REQUEST && record->epoch == link->swept;

	/* Only a peer that has lost track of its connections gets here. */
	if (!connection && may_open && table->count == VSOCK_TABLE_SIZE) {
		channel_break(channel);
		may_open = false;
	}
	if (!(connection ? connection->epoch == record->epoch : may_open)) {
		take(channel, link, record, &vsock->traffic->undelivered);
		virtio_spend(vsock->device, sizeof(*whole));
		return virtio_has_budget(vsock->device);
	}
	if (!find_buffer(vsock))
		return false;

	struct vsock_header piece = *whole;

	piece.len = (uint32_t)min(whole->len - link->delivered, vsock->buffer.writable - sizeof(piece));
	if (!fill_buffer(vsock, &piece, (const uint8_t *)(whole + 1) + link->delivered))
		return false;
	if (!connection)
		connections_add(table, piece.dst_port, piece.src_port, record->epoch);
	else if (piece.op == VSOCK_OP_RST)
		connections_remove(table, connection);
	link->delivered += piece.len;
	if (link->delivered == whole->len)
		take(channel, link, record, &vsock->traffic->received);
	return true;
}

/* False if something is left. */
static bool drain(struct vsock *vsock, const struct vsock_peer *peer, struct vsock_link *link)
{
	for (;;) {
		uint32_t current = channel_epoch(&peer->channel);
		struct channel_record *record = channel_peek(&peer->channel);
		uint32_t epoch = record ? record->epoch : current;

		if (UNLIKELY(epoch_before(link->swept, epoch)) && !sweep(vsock, peer->cid, link, epoch))
			return false;
		if (!record)
			return true;
		if (!deliver(vsock, &peer->channel, link, record))
			return false;
	}
}

void vsock_receive(struct vsock *vsock)
{
	const struct vsock_settings *settings = vsock->settings;
	bool goes_on = vsock_deliver_refusals(vsock);
	uint32_t peer = vsock->last_served;

	for (uint32_t turn = 0; turn < settings->peer_count && goes_on; turn++) {
		peer = peer + 1 < settings->peer_count ? peer + 1 : 0;

		int32_t budget = vsock->device->budget;

		goes_on = drain(vsock, &settings->peers[peer], &vsock->links[peer]);
		channel_offer_room(&settings->peers[peer].channel);
		/* A peer that got something comes last next time, so that a flood from one starves no other. */
		if (vsock->device->budget != budget)
			vsock->last_served = peer;
	}
}
