/* A stream arrives whole, or as a prefix and a reset. Packets are made with Linux's own structure. */
#include "check.h"
#include "rig.h"
#include "virtio/vsock/connections.h"

#include <string.h>

#include <linux/virtio_vsock.h>

enum : uint32_t {
	HEADER = sizeof(struct virtio_vsock_hdr),
	SERVICE = 80, /* every connection has this port at the end that did not ask for it */
	UNLINKED = 9,
	PATIENCE_US = 1000000,
	LONGEST = 200000,
};

static struct __attribute__((packed)) {
	struct virtio_vsock_hdr header;
	uint8_t payload[LONGEST];
} packet;

static uint8_t byte_at(uint32_t offset)
{
	return offset + offset / 251;
}

static void prepare(uint32_t from, uint32_t to, uint32_t port, uint16_t op)
{
	packet.header = (struct virtio_vsock_hdr){
		RIG_CID + from, RIG_CID + to, port, SERVICE, .type = VIRTIO_VSOCK_TYPE_STREAM, .op = op,
	};
}

static void send_op(uint32_t from, uint32_t to, uint32_t port, uint16_t op)
{
	prepare(from, to, port, op);
	guest_send(from, &packet, HEADER);
}

static void send_data(uint32_t from, uint32_t to, uint32_t port, uint32_t offset, uint32_t size)
{
	prepare(from, to, port, VIRTIO_VSOCK_OP_RW);
	packet.header.len = size;
	for (uint32_t at = 0; at < size; at++)
		packet.payload[at] = byte_at(offset + at);
	guest_send(from, &packet, HEADER + size);
}

/* Posts a buffer if none has come back. */
static const struct virtio_vsock_hdr *next(uint32_t guest)
{
	const struct buffer *buffer = guest_take(guest);

	if (!buffer) {
		guest_post(guest, 1, HEADER + 1 + random_below(8000));
		rig_run();
		buffer = guest_take(guest);
	}
	if (!buffer)
		return nullptr;

	const struct virtio_vsock_hdr *header = (const void *)buffer->bytes;

	CHECK_EQUAL(buffer->done, HEADER + header->len);
	CHECK_EQUAL(header->dst_cid, RIG_CID + guest);
	return header;
}

static void expect(uint32_t guest, uint32_t from, uint32_t own_port, uint16_t op)
{
	const struct virtio_vsock_hdr *header = next(guest);

	CHECK(header);
	CHECK_EQUAL(header->op, op);
	CHECK_EQUAL(header->src_cid, RIG_CID + from);
	CHECK_EQUAL(header->dst_port, own_port);
}

/* Takes a stream's bytes, and returns how many came. `ending` is what followed: a reset, or 0 for nothing. */
static uint32_t read_stream(uint32_t guest, uint16_t ending)
{
	const struct virtio_vsock_hdr *header;
	uint32_t offset = 0;

	while ((header = next(guest)) && header->op == VIRTIO_VSOCK_OP_RW)
		for (uint32_t at = 0; at < header->len; at++)
			CHECK(((const uint8_t *)(header + 1))[at] == byte_at(offset++));
	CHECK_EQUAL(header ? header->op : 0, ending);
	return offset;
}

static void start_all(void)
{
	rig_links(3);
	for (uint32_t guest = 0; guest < 3; guest++)
		guest_start(guest, 0);
}

static void connect_to(uint32_t from, uint32_t to, uint32_t port)
{
	send_op(from, to, port, VIRTIO_VSOCK_OP_REQUEST);
	expect(to, from, SERVICE, VIRTIO_VSOCK_OP_REQUEST);
	prepare(to, from, SERVICE, VIRTIO_VSOCK_OP_RESPONSE);
	packet.header.dst_port = port;
	guest_send(to, &packet, HEADER);
	expect(from, to, port, VIRTIO_VSOCK_OP_RESPONSE);
}

TEST(a_stream_arrives_whole_at_random)
{
	uint32_t total = 0;

	start_all();
	connect_to(0, 1, 1000);
	rig_budget = 1 + (int32_t)random_below(100000);
	for (uint32_t count = 0, size; count < 60; count++, total += size)
		send_data(0, 1, 1000, total, size = random_below(count % 4 ? 3000 : LONGEST));
	CHECK_EQUAL(read_stream(1, 0), total);
	CHECK_EQUAL(guest_unsent(0), 0);
	CHECK(!next(2));
}

TEST(a_spoofed_cid_is_dropped)
{
	start_all();
	prepare(2, 1, 1000, VIRTIO_VSOCK_OP_REQUEST);
	guest_send(0, &packet, HEADER);
	CHECK(!next(1));
	CHECK_EQUAL(guest_traffic(0)->spoofed, 1);
}

TEST(who_cannot_be_reached_refuses)
{
	start_all();
	guest_stop(2);
	send_op(0, UNLINKED, 1000, VIRTIO_VSOCK_OP_REQUEST);
	expect(0, UNLINKED, 1000, VIRTIO_VSOCK_OP_RST);
	send_op(0, 2, 1001, VIRTIO_VSOCK_OP_REQUEST);
	expect(0, 2, 1001, VIRTIO_VSOCK_OP_RST);
	prepare(0, 1, 1002, VIRTIO_VSOCK_OP_REQUEST);
	packet.header.type = VIRTIO_VSOCK_TYPE_SEQPACKET;
	guest_send(0, &packet, HEADER);
	expect(0, 1, 1002, VIRTIO_VSOCK_OP_RST);
	send_op(0, UNLINKED, 1000, VIRTIO_VSOCK_OP_RST);
	CHECK(!next(0) && !next(1));
	CHECK_EQUAL(guest_traffic(0)->unreachable, 3);
}

TEST(an_unknown_type_gets_a_reset_unless_it_is_one)
{
	start_all();
	for (uint32_t op = 0; op <= VIRTIO_VSOCK_OP_CREDIT_REQUEST; op++) {
		prepare(0, 1, 1000 + op, op);
		packet.header.type = 9;
		guest_send(0, &packet, HEADER);
		if (op != VIRTIO_VSOCK_OP_RST)
			expect(0, 1, 1000 + op, VIRTIO_VSOCK_OP_RST);
	}
	CHECK(!next(0) && !next(1));
}

TEST(a_guest_without_buffers_can_still_send)
{
	start_all();
	for (uint32_t port = 0; port < 1000; port++)
		send_op(0, UNLINKED, port, VIRTIO_VSOCK_OP_REQUEST);
	send_op(0, 1, 1000, VIRTIO_VSOCK_OP_REQUEST);
	expect(1, 0, SERVICE, VIRTIO_VSOCK_OP_REQUEST);
}

TEST(a_reboot_resets_only_that_peers_connections)
{
	start_all();
	connect_to(1, 0, 1000);
	connect_to(2, 0, 1000);
	send_data(1, 0, 1000, 0, 50000);
	rig_run();
	guest_start(1, 0);
	send_op(1, 0, 1000, VIRTIO_VSOCK_OP_REQUEST);
	CHECK_EQUAL(read_stream(0, VIRTIO_VSOCK_OP_RST), 50000);
	expect(0, 1, SERVICE, VIRTIO_VSOCK_OP_REQUEST);
	send_data(2, 0, 1000, 0, 100);
	CHECK_EQUAL(read_stream(0, 0), 100);
}

TEST(an_idle_connection_hears_of_a_stop)
{
	start_all();
	connect_to(0, 1, 1000);
	CHECK(!next(0));
	guest_stop(1);
	rig_run();
	CHECK(guest_take(0));
	CHECK(!next(0));
}

TEST(a_stalled_peer_gets_a_prefix_and_a_reset)
{
	start_all();
	connect_to(0, 1, 1000);
	connect_to(0, 2, 1001);
	guest_pause(1, true);
	for (uint32_t count = 0; count < 100; count++)
		send_data(0, 1, 1000, count * 4000, 4000);
	send_data(0, 2, 1001, 0, 100);
	rig_wait_us(PATIENCE_US - 1);
	CHECK(!next(2));
	rig_wait_us(1);
	CHECK_EQUAL(read_stream(2, 0), 100);
	CHECK_EQUAL(guest_traffic(0)->congested, 1);

	/* The sender has yet to see its reset, and goes on once there is room. */
	guest_pause(1, false);
	CHECK_BETWEEN(read_stream(1, VIRTIO_VSOCK_OP_RST), 60000, RIG_SMALLEST_RING);
	send_data(0, 1, 1000, 400000, 4000);
	CHECK(!next(1));
	expect(0, 1, 1000, VIRTIO_VSOCK_OP_RST);
}

/* The peer takes nothing, asks for connections that the guest refuses, and resets its device to do it again. */
TEST(a_peer_cannot_renew_the_senders_patience)
{
	uint32_t held_up_ms = 0;

	start_all();
	for (uint32_t round = 0; round < 10; round++) {
		guest_start(1, 0);
		for (uint32_t port = 0; !guest_unsent(0); port++) {
			const struct virtio_vsock_hdr *request;

			/* The first refusal blocks its ring. It forgets the others, or it would reach its limit. */
			if (port > 1)
				send_op(1, 0, port - 1, VIRTIO_VSOCK_OP_RST);
			CHECK(port < 10000);
			send_op(1, 0, port, VIRTIO_VSOCK_OP_REQUEST);
			do
				request = next(0);
			while (request->op != VIRTIO_VSOCK_OP_REQUEST);
			prepare(0, 1, SERVICE, VIRTIO_VSOCK_OP_RST);
			packet.header.dst_port = port;
			guest_send(0, &packet, HEADER);
			rig_run();
		}
		for (; guest_unsent(0); held_up_ms++)
			rig_wait_us(1000);
	}
	CHECK_BETWEEN(held_up_ms, PATIENCE_US / 1000, PATIENCE_US / 1000 * 5 / 4);
}

/* The sender waits for seconds in all, while the peer takes 15 MB/s. */
TEST(a_busy_peer_is_not_reset)
{
	start_all();
	connect_to(0, 1, 1000);
	for (uint32_t count = 0; count < 600; count++)
		send_data(0, 1, 1000, 0, 60000);
	for (uint32_t count = 0; count < 600; count++) {
		guest_post(1, 1, HEADER + 60000);
		rig_wait_us(4000);
		CHECK_EQUAL(next(1)->op, VIRTIO_VSOCK_OP_RW);
	}
}

TEST(a_malformed_packet_leaves_no_gap)
{
	start_all();
	connect_to(0, 1, 1000);
	send_data(0, 1, 1000, 0, 100);
	guest_send(0, &packet, HEADER + 99);
	send_data(0, 1, 1000, 200, 100);
	CHECK_EQUAL(read_stream(1, VIRTIO_VSOCK_OP_RST), 100);
	CHECK_EQUAL(guest_traffic(0)->malformed, 1);
}

TEST(connections_are_limited_and_forgotten)
{
	bool reset[VSOCK_MAX_CONNECTIONS] = {};

	start_all();
	for (uint32_t count = 0; count < VSOCK_MAX_CONNECTIONS; count++)
		connect_to(0, 1, count * 389 % VSOCK_MAX_CONNECTIONS);
	send_op(0, 1, 5000, VIRTIO_VSOCK_OP_REQUEST);
	expect(0, 1, 5000, VIRTIO_VSOCK_OP_RST);
	send_op(0, 1, 7, VIRTIO_VSOCK_OP_RST);
	expect(1, 0, SERVICE, VIRTIO_VSOCK_OP_RST);
	connect_to(0, 1, 7);

	guest_stop(1);
	for (uint32_t count = 0; count < VSOCK_MAX_CONNECTIONS; count++) {
		const struct virtio_vsock_hdr *header = next(0);

		CHECK(header && header->op == VIRTIO_VSOCK_OP_RST && !reset[header->dst_port]);
		reset[header->dst_port] = true;
	}
	CHECK(!next(0));
}
