/* Three guests on a switch or on vsock links send anything, post any buffers, stall and reboot. */
#include "../net/host/rig.h"
#include "input.h"

enum {
	GUESTS = 3,
	BRIDGE = 2,
	LONGEST = NET_MAX_PACKET + 64,
	PORTS = 2,
};

static uint8_t packet[LONGEST];
static uint64_t features[GUESTS];

/* For each receiver, sender and port: how far the stream has come. */
static struct {
	bool open;
	uint32_t sent;
	uint32_t received;
} streams[GUESTS][GUESTS][PORTS];

static uint32_t take_size(struct input *input)
{
	uint32_t size = take(input, 2);

	return size & 7 ? size >> 6 : size + size % 200;
}

static void send_frame(struct input *input, uint32_t guest)
{
	static const uint8_t ipv4[] = {1, 1, 0, 0, 200, 0, 34, 0, 16, 0, [24] = 8, 0, 0x45, [35] = 6, [58] = 0x50};
	static const uint8_t ipv6[] = {1, 4, 0, 0, 200, 0, 54, 0, 16, 0, [24] = 0x86, 0xdd, 0x60, [78] = 0x50};
	uint8_t how = take(input, 1);

	memset(packet, 0, NET_HEAD_SIZE);
	if (how & 1)
		memcpy(packet, how & 2 ? ipv4 : ipv6, how & 2 ? sizeof(ipv4) : sizeof(ipv6));
	address_packet(packet, guest, how >> 2 & 3);
	for (uint32_t count = how >> 5; count; count--)
		damage(input, packet, 96);
	packet[NET_MIN_PACKET + 1] = guest; /* no check reads this byte, and no offload changes it */
	guest_send(guest, packet, min(take_size(input), LONGEST));
}

static void judge_frames(uint32_t guest)
{
	const struct net_header *header = (const struct net_header *)packet;
	const uint8_t *destination = packet + sizeof(*header);

	for (uint32_t size; (size = guest_take_packet(guest, packet));) {
		const uint8_t *source = destination + MAC_SIZE;
		uint32_t sender = packet[NET_MIN_PACKET + 1];

		assert(size >= NET_MIN_PACKET && header->flags <= NET_HDR_F_NEEDS_CSUM);
		assert(!header->flags || features[guest] & BIT(NET_F_GUEST_CSUM));
		assert(!header->flags || sizeof(*header) + header->csum_start + header->csum_offset + 2 <= size);
		assert(!header->gso_type || (header->flags && sizeof(*header) + header->hdr_len < size));
		assert(destination[0] & 1 || guest == BRIDGE ||
		       !memcmp(destination, (uint8_t[]){RIG_MAC, 0, 0, 0, 0, guest}, MAC_SIZE));
		assert(size <= NET_MIN_PACKET + 1 || sender == BRIDGE ||
		       !memcmp(source, (uint8_t[]){RIG_MAC, 0, 0, 0, 0, sender}, MAC_SIZE));
	}
}

/* An honest guest asks once for each stream, which then has consecutive bytes. */
static void send_packet(struct input *input, uint32_t guest, bool honest)
{
	uint8_t how = take(input, 1);
	uint32_t to = how % GUESTS;
	uint32_t port = how >> 4 & 1;
	struct vsock_header *header = (struct vsock_header *)packet;
	typeof(***streams) *stream = &streams[to][guest][port];

	*header = (struct vsock_header){RIG_CID + guest, RIG_CID + to, port, PORTS, .type = VSOCK_TYPE_STREAM};
	header->op = stream->open ? VSOCK_OP_RW : VSOCK_OP_REQUEST;
	header->len = stream->open ? min(take_size(input), LONGEST - sizeof(*header)) : 0;
	stream->open = true;

	uint32_t size = sizeof(*header) + header->len;

	for (uint32_t at = sizeof(*header); at < size; at++)
		packet[at] = stream->sent++ % 251;
	if (!honest) {
		header->op = take(input, 1) % 9;
		header->dst_port = how >> 5 & 1;
		if (how >> 7)
			damage(input, header, sizeof(*header));
	}
	header->fwd_cnt = guest;
	guest_send(guest, packet, size);
}

static void judge_packets(uint32_t guest, bool honest)
{
	for (const struct buffer *buffer; (buffer = guest_take(guest));) {
		const struct vsock_header *header = (const struct vsock_header *)buffer->bytes;

		if (!buffer->done)
			continue;
		assert(buffer->done == sizeof(*header) + header->len && header->dst_cid == RIG_CID + guest);
		assert(header->op == VSOCK_OP_RST || header->src_cid == RIG_CID + header->fwd_cnt);
		for (uint32_t at = 0; honest && at < header->len; at++) {
			uint32_t position = streams[guest][header->fwd_cnt][header->src_port].received++;

			assert(buffer->bytes[sizeof(*header) + at] == position % 251);
		}
	}
}

static void restart(struct input *input, uint32_t guest)
{
	features[guest] = ALL_FEATURES & ~take(input, 2);
	guest_start(guest, features[guest]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = {data, size};
	uint8_t mode = take(&input, 1);
	bool is_net = mode & 1;
	bool honest = mode & 2;

	is_net ? rig_switch(GUESTS, BIT(BRIDGE)) : rig_links(GUESTS);
	rig_budget = 1 << (mode >> 2) % 22;
	memset(streams, 0, sizeof(streams));
	for (uint32_t guest = 0; guest < GUESTS; guest++)
		restart(&input, guest);
	while (input.left) {
		uint8_t step = take(&input, 1);
		uint32_t guest = (step >> 3) % GUESTS;

		switch (step & 7) {
		case 0:
			step >> 7 ? guest_stop(guest) : restart(&input, guest);
			break;
		case 1:
			guest_post(guest, 1 << (step >> 5), take_size(&input));
			break;
		case 2:
			rig_wait_us(take_duration(&input));
			break;
		case 3:
			rig_step(guest);
			break;
		default:
			is_net ? send_frame(&input, guest) : send_packet(&input, guest, honest);
		}
		for (guest = 0; guest < GUESTS; guest++)
			is_net ? judge_frames(guest) : judge_packets(guest, honest);
	}
	/* However the others stall, every guest's packets leave. */
	for (uint32_t guest = 0; guest < GUESTS; guest++)
		for (uint32_t rounds = 0; guest_unsent(guest); rounds++) {
			assert(rounds <= GUESTS);
			rig_wait_us(1000000);
		}
	return 0;
}
