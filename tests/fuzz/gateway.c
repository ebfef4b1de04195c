/*
 * The transfer gateway, under any packets from any callers, while the host names and withdraws tokens and the device
 * stalls, loses packets and is reset. No byte moves to or from a caller without the token, and a token works once. Its
 * holder's bytes move in order and within credit, and no stranger ends its connection.
 */
#include <stdlib.h>

#include "control/control.h"
#include "core_state.h"
#include "host_end.h"
#include "input.h"
#include "outside/gateway.h"
#include "transfer/transfer.h"
#include "virtio/vsock/vsock.h"

enum : uint32_t {
	RING = 2048,
	CHANNEL_ADDRESS = FREE_ADDRESS - SVA_PAGE_SIZE,
	CALLERS = 20, /* more than may wait */
	DRIVER_CID = 7,
	NOBODY = 0,
	PERIOD = 251, /* of the stream's bytes, so that the laps of a ring differ */
};

struct stream transfer_stream = {.address = FREE_ADDRESS, .size = RING};

static const struct device_layout layout = {.kind = KIND_VSOCK, .outside = CHANNEL_ADDRESS};
static struct channel *channel;
static struct channel_ring to_callers, no_packet;
static struct channel_record *reserved;
static uint8_t pattern[PERIOD + 2 * RING];

static struct world {
	struct vsock_header *packet; /* the one on its way to the gateway */
	uint32_t room;               /* for packets from it */
	uint8_t tokens;              /* a new one for each connection of the host's */
} world;

/* Since the host last opened or closed the stream. */
static struct offer {
	uint32_t named; /* bytes of the token and its answer */
	uint32_t holder;
	bool is_spent;
	const struct vsock_header *presented; /* until it is taken */
	uint32_t limit;                       /* of the holder's credit */
	uint32_t written, heard, said, read;
} offer;

static const uint8_t *bytes_from(uint32_t position)
{
	return pattern + position % PERIOD;
}

/* Its answer follows. */
static const uint8_t *token(uint8_t number)
{
	return bytes_from(number);
}

void control_attend_to(uint32_t)
{
}

void virtio_signal(uint32_t, uint32_t)
{
}

uint32_t channel_open(const struct channel *)
{
	return 0;
}

void channel_offer_room(const struct channel *)
{
}

static bool has_packet_from(uint32_t caller)
{
	return world.packet && caller && world.packet->src_port == caller && world.packet->dst_port == GATEWAY_PORT &&
	       channel_peek(channel)->epoch == channel_epoch(channel);
}

static bool has_right_to_join(uint32_t caller)
{
	return offer.named == 2 * GATEWAY_TOKEN_SIZE && !offer.is_spent && has_packet_from(caller) &&
	       world.packet->op == VSOCK_OP_RW && world.packet->len == GATEWAY_TOKEN_SIZE &&
	       memcmp(world.packet + 1, token(world.tokens), GATEWAY_TOKEN_SIZE) == 0;
}

static uint32_t limit_in(const struct vsock_header *header)
{
	return header->fwd_cnt + header->buf_alloc - GATEWAY_TOKEN_SIZE;
}

static bool is_within(uint32_t limit, uint32_t size)
{
	return (int32_t)(limit - offer.heard) > 0 && size <= limit - offer.heard;
}

static bool holder_is_at_fault(void)
{
	if (!has_packet_from(offer.holder))
		return false;
	if (world.packet->op == VSOCK_OP_RW)
		return offer.said - offer.read + world.packet->len > RING;
	return world.packet->op < VSOCK_OP_RW;
}

static void hear_as_holder(const struct vsock_header *header)
{
	if (header->op == VSOCK_OP_RST) {
		assert(holder_is_at_fault());
		offer.holder = NOBODY;
		return;
	}
	assert(header->fwd_cnt + header->buf_alloc == GATEWAY_TOKEN_SIZE + offer.read + RING);
	if (!header->len)
		return;
	/* A packet that waits for its answer may have been looked at already. */
	assert(is_within(offer.limit, header->len) ||
	       (has_packet_from(offer.holder) && is_within(limit_in(world.packet), header->len)));
	assert(memcmp(header + 1, bytes_from(offer.heard), header->len) == 0);
	offer.heard += header->len;
}

struct channel_record *channel_reserve(const struct channel *, uint32_t size)
{
	free(reserved);
	reserved = world.room ? malloc(sizeof(*reserved) + size) : nullptr;
	return reserved;
}

void channel_commit(const struct channel *, struct channel_record *record, uint32_t size, uint32_t epoch)
{
	const struct vsock_header *header = (const struct vsock_header *)channel_bytes(record);

	world.room--;
	assert(size == sizeof(*header) + header->len && epoch == channel_epoch(channel));
	assert(header->src_cid == GATEWAY_CID && header->dst_cid == DRIVER_CID && header->dst_port != NOBODY);
	if (header->dst_port == offer.holder) {
		hear_as_holder(header);
	} else if (header->len) {
		assert(has_right_to_join(header->dst_port) && header->len == GATEWAY_TOKEN_SIZE);
		assert(memcmp(header + 1, token(world.tokens) + GATEWAY_TOKEN_SIZE, GATEWAY_TOKEN_SIZE) == 0);
		offer.holder = header->dst_port;
		offer.is_spent = true;
		offer.presented = world.packet;
	}
}

static void drop_packet(void)
{
	if (world.packet)
		free(channel->in);
	channel->in = &no_packet;
	offer.presented = world.packet = nullptr;
}

void channel_take(const struct channel *, const struct channel_record *)
{
	const struct vsock_header *header = world.packet;

	assert(!has_right_to_join(header->src_port));
	if (has_packet_from(offer.holder)) {
		offer.limit = limit_in(header);
		if (header->op == VSOCK_OP_RW && header != offer.presented) {
			struct span first = stream_input_span(&transfer_stream, offer.said - offer.read, header->len);
			const uint8_t *bytes = (const uint8_t *)(header + 1);

			assert(memcmp(first.bytes, bytes, first.size) == 0);
			assert(memcmp(stream_rings(&transfer_stream) + RING, bytes + first.size,
				      header->len - first.size) == 0);
			offer.said += header->len;
		}
		if (header->op == VSOCK_OP_RST)
			offer.holder = NOBODY;
	}
	drop_packet();
}

/* In a ring of its own that ends with it. As the socket device has checked it, only RW has a payload. */
static void post(struct vsock_header header, const uint8_t *payload)
{
	uint32_t size = (uint32_t)sizeof(header) + header.len;
	void *ring;

	if (posix_memalign(&ring, alignof(struct channel_ring),
			   sizeof(struct channel_ring) + sizeof(struct channel_record) + size))
		abort();
	channel->in = ring;
	*channel->in = (struct channel_ring){.added = size};

	struct channel_record *record = channel_peek(channel);

	*record = (struct channel_record){size, channel_epoch(channel)};
	world.packet = (struct vsock_header *)channel_bytes(record);
	*world.packet = header;
	memcpy(world.packet + 1, payload, header.len);
}

static struct vsock_header header_from(uint32_t caller, uint16_t op, uint32_t size)
{
	return (struct vsock_header){DRIVER_CID,
				     GATEWAY_CID,
				     caller,
				     GATEWAY_PORT,
				     op == VSOCK_OP_RW ? size : 0,
				     VSOCK_TYPE_STREAM,
				     op,
				     .buf_alloc = RING,
				     .fwd_cnt = GATEWAY_TOKEN_SIZE + offer.heard};
}

/* The right one, an earlier one, its answer, or one that is damaged, too short or too long. */
static void post_token(struct input *input)
{
	uint8_t how = take(input, 1) % 8, bytes[2 * GATEWAY_TOKEN_SIZE];
	uint32_t size = how == 4 ? take(input, 1) % sizeof(bytes) : GATEWAY_TOKEN_SIZE;

	memcpy(bytes, token(world.tokens - (how == 5)) + (how == 6 ? GATEWAY_TOKEN_SIZE : 0), sizeof(bytes));
	if (how == 7)
		damage(input, bytes, GATEWAY_TOKEN_SIZE);
	post(header_from(take(input, 1) % CALLERS, VSOCK_OP_RW, size), bytes);
}

static void post_any(struct input *input)
{
	uint8_t how = take(input, 1);
	uint32_t caller = how & 1 ? offer.holder : take(input, 1) % CALLERS;
	uint16_t op = how & 2 ? VSOCK_OP_RW : VSOCK_OP_REQUEST + take(input, 1) % VSOCK_OP_CREDIT_REQUEST;
	struct vsock_header header = header_from(caller, op, take(input, 2) % (2 * RING) >> (how >> 5));

	header.dst_port += how % 32 == 31;
	header.buf_alloc = how & 4 ? (uint32_t)take_edgy(input) : header.buf_alloc;
	header.fwd_cnt += how & 8 ? (uint32_t)take_edgy(input) : 0;
	post(header, bytes_from(take(input, 1)));
}

static void serve(int32_t budget)
{
	const struct stream_header *header = stream_header(&transfer_stream);

	gateway_serve(&(struct virtio_device){.layout = &layout, .budget = budget});
	assert(header->input.added == offer.said && header->output.taken == offer.heard);
	assert(gateway_attend() == (offer.holder || !offer.is_spent));
}

static void open_anew(void)
{
	gateway_withdraw();
	host_open(&transfer_stream);
	stream_accept(&transfer_stream);
	offer = (struct offer){};
	world.tokens++;
}

/* Words beyond the answer change nothing. */
static void name_token(uint32_t words)
{
	for (uint32_t word; words; words--) {
		memcpy(&word, token(world.tokens) + offer.named, sizeof(word));
		gateway_add_to_token(word);
		offer.named = (uint32_t)min(offer.named + sizeof(word), 2 * GATEWAY_TOKEN_SIZE);
	}
}

static void use_stream(uint32_t to_read, uint32_t to_write)
{
	to_read = (uint32_t)min(to_read, stream_input(&transfer_stream));
	stream_consume(&transfer_stream, to_read);
	offer.read += to_read;
	if (stream_write(&transfer_stream, bytes_from(offer.written), to_write))
		offer.written += to_write;
}

static void lose_packets(bool resets)
{
	to_callers.breaks++;
	offer.holder = NOBODY;
	if (resets)
		gateway_reset();
}

static void step(struct input *input)
{
	uint8_t choice = take(input, 1), detail = choice / 16;

	choice %= 16;
	if (choice == 0)
		open_anew();
	else if (choice == 1)
		name_token(1 + detail);
	else if (choice == 2)
		lose_packets(detail % 2);
	else if (choice == 3)
		world.room = detail < 4 ? detail : UINT32_MAX;
	else if (choice < 7)
		use_stream(detail % 2 ? take(input, 2) : 0, detail % 2 ? 0 : take(input, 2) % RING);
	else if (choice < 9 && !world.packet)
		post_token(input);
	else if (choice < 15 && !world.packet)
		post_any(input);
	if (choice >= 7 && detail < 12)
		serve((int32_t)(detail * VSOCK_MAX_PAYLOAD));
}

[[gnu::constructor]] static void map_all(void)
{
	host_map(&transfer_stream);
	channel = map_at(CHANNEL_ADDRESS, sizeof(*channel));
	*channel = (struct channel){.out = &to_callers, .in = &no_packet};
	for (uint32_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = (uint8_t)(i % PERIOD * 7);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = {data, size};

	core_state_reset(1, 1);
	core_state_enter(1, 0);
	world = (struct world){.room = UINT32_MAX};
	to_callers.breaks = 0;
	open_anew();
	while (input.left)
		step(&input);

	/* With room and credit, all output leaves. */
	world.room = UINT32_MAX;
	serve(INT32_MAX);
	assert(!world.packet);
	post(header_from(offer.holder, VSOCK_OP_CREDIT_UPDATE, 0), pattern);
	serve(INT32_MAX);
	assert(!world.packet && (!offer.holder || offer.heard == offer.written));
	return 0;
}
