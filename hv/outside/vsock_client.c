#include "outside/vsock_client.h"

#include "base/clock.h"
#include "virtio/vsock/vsock.h"

#include <string.h>

enum : uint32_t {
	WINDOW = 1 << 18, /* half of the channel, so that a paused guest does not fill that */
	CREDIT_STEP = WINDOW / 2,
	FIRST_PORT = 1024,
	RETRY_US = 50000,
};

static uint32_t own_port(const struct vsock_client *client)
{
	return FIRST_PORT + client->attempts;
}

static bool send_packet(struct vsock_client *client, const struct server_address *address, uint16_t op,
			const void *payload, uint32_t size)
{
	struct channel_record *record = channel_reserve(&address->channel, sizeof(struct vsock_header) + size);

	if (!record)
		return false;

	struct vsock_header *header = (struct vsock_header *)channel_bytes(record);

	*header = (struct vsock_header){
		.src_cid = address->own_cid,
		.dst_cid = address->cid,
		.src_port = own_port(client),
		.dst_port = address->port,
		.len = size,
		.type = VSOCK_TYPE_STREAM,
		.op = op,
		.buf_alloc = WINDOW,
		.fwd_cnt = client->consumed,
	};
	if (size)
		memcpy(header + 1, payload, size);
	channel_commit(&address->channel, record, sizeof(*header) + size, client->epoch);
	client->credited = client->consumed;
	client->to_signal = true;
	return true;
}

/* A new epoch makes the server's device forget the connection, and reset its guest's end. */
static void give_up(struct vsock_client *client, const struct server_address *address)
{
	if (channel_epoch(&address->channel) == client->epoch)
		channel_break(&address->channel);
	client->phase = CLIENT_IDLE;
	client->offset = 0;
	client->retry_at = clock_now() + clock_from_us(RETRY_US);
}

/* The oldest packet of this attempt's, once it has thrown away those before it. */
static struct vsock_header *next_packet(const struct vsock_client *client, const struct server_address *address)
{
	for (struct channel_record *record; (record = channel_peek(&address->channel));) {
		struct vsock_header *header = (struct vsock_header *)channel_bytes(record);

		if (record->epoch == client->epoch && header->dst_port == own_port(client) &&
		    header->src_port == address->port)
			return header;
		channel_take(&address->channel, record);
	}
	return nullptr;
}

static void take_packet(struct vsock_client *client, const struct server_address *address)
{
	channel_take(&address->channel, channel_peek(&address->channel));
	client->offset = 0;
}

static void ask(struct vsock_client *client, const struct server_address *address)
{
	*client = (struct vsock_client){
		.epoch = channel_epoch(&address->channel),
		.attempts = (client->attempts + 1) % (1U << 30),
		.retry_at = clock_now() + clock_from_us(RETRY_US),
	};
	channel_open(&address->channel);
	if (channel_peer_listens(&address->channel) && send_packet(client, address, VSOCK_OP_REQUEST, nullptr, 0))
		client->phase = CLIENT_ASKING;
}

bool vsock_client_connect(struct vsock_client *client, const struct server_address *address)
{
	if (client->phase != CLIENT_IDLE && channel_epoch(&address->channel) != client->epoch)
		give_up(client, address);
	if (client->phase == CLIENT_IDLE && clock_now() >= client->retry_at)
		ask(client, address);

	const struct vsock_header *answer = client->phase == CLIENT_ASKING ? next_packet(client, address) : nullptr;

	if (answer && answer->op == VSOCK_OP_RESPONSE) {
		client->send_limit = answer->buf_alloc;
		client->phase = CLIENT_CONNECTED;
		take_packet(client, address);
		return true;
	}
	if (answer)
		give_up(client, address);
	return false;
}

struct span vsock_client_input(struct vsock_client *client, const struct server_address *address)
{
	for (struct vsock_header *header;
	     client->phase == CLIENT_CONNECTED && (header = next_packet(client, address));) {
		client->send_limit = header->fwd_cnt + header->buf_alloc;
		if (header->op == VSOCK_OP_RW && client->offset < header->len)
			return (struct span){(uint8_t *)(header + 1) + client->offset, header->len - client->offset};
		if (header->op == VSOCK_OP_CREDIT_REQUEST)
			client->credited = client->consumed - CREDIT_STEP;
		if (header->op == VSOCK_OP_RST || header->op == VSOCK_OP_SHUTDOWN)
			give_up(client, address);
		take_packet(client, address);
	}
	return (struct span){};
}

void vsock_client_consume(struct vsock_client *client, uint32_t size)
{
	client->offset += size;
	client->consumed += size;
}

uint32_t vsock_client_send(struct vsock_client *client, const struct server_address *address, const void *bytes,
			   uint32_t size)
{
	int32_t credit = (int32_t)(client->send_limit - client->sent);

	if (client->phase != CLIENT_CONNECTED || credit <= 0)
		return 0;
	size = (uint32_t)min(min(size, (uint32_t)credit), VSOCK_MAX_PAYLOAD);
	if (!send_packet(client, address, VSOCK_OP_RW, bytes, size))
		return 0;
	client->sent += size;
	return size;
}

void vsock_client_flush(struct vsock_client *client, const struct server_address *address,
			const struct virtio_device *device)
{
	if (client->phase == CLIENT_CONNECTED && client->consumed - client->credited >= CREDIT_STEP)
		send_packet(client, address, VSOCK_OP_CREDIT_UPDATE, nullptr, 0);
	if (client->phase == CLIENT_IDLE && device)
		virtio_serve_by(device, client->retry_at);
	if (client->to_signal)
		channel_signal(&address->channel);
	client->to_signal = false;
	channel_offer_room(&address->channel);
}
