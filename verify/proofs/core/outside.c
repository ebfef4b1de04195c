/* The core's ends of a channel, with any record on it: the vsock client and the uplink. And the host's ISA lines. */
SHRINK(VSOCK_MAX_PAYLOAD, 8);
SHRINK(NET_MAX_PACKET, 64);
OPTION("--unwind 3");

#include "linked_device.h"
#include "outside/settings.h"

static struct channel_ring rings[2];
static struct uplink_settings uplink_settings = {.channel = {&rings[0], &rings[1]}, .state = 3};
static void *uplink_state(void);

#undef memcpy
#define memcpy(to, from, size) check(__CPROVER_w_ok(to, size), "a payload fits its record")
#define window_at(address)     ((address) == 3 ? uplink_state() : (void *)&uplink_settings)

#include "outside/lines.c"
#include "outside/uplink.c"
#include "outside/vsock_client.c"

static struct uplink uplink;
static struct record outgoing;
static uint32_t reserved, stream_holds, pulsed;

static void *uplink_state(void)
{
	return &uplink;
}

struct channel_record *channel_reserve(const struct channel *, uint32_t size)
{
	check(size <= RECORD_SIZE, "a record is not too long");
	reserved = size;
	return either() ? &outgoing.header : nullptr;
}

void channel_commit(const struct channel *, struct channel_record *, uint32_t size, uint32_t)
{
	check(size == reserved, "a record is as long as its room");
}

void virtio_serve_by(const struct virtio_device *, uint64_t)
{
}

bool stream_accept(const struct stream *)
{
	return either();
}

bool stream_is_open(const struct stream *)
{
	return either();
}

uint32_t stream_input(const struct stream *)
{
	return stream_holds;
}

uint32_t stream_room(const struct stream *)
{
	return any(uint32_t);
}

void stream_consume(const struct stream *, uint32_t size)
{
	check(size <= stream_holds, "only what has arrived is consumed");
	stream_holds -= size;
}

void stream_peek(const struct stream *, void *to, uint32_t)
{
	havoc(*(uint32_t *)to);
}

bool stream_read(const struct stream *stream, void *to, uint32_t size)
{
	check(__CPROVER_w_ok(to, size), "a frame fits its record");
	stream_consume(stream, size);
	return true;
}

bool stream_write(const struct stream *, const void *from, uint32_t size)
{
	check(__CPROVER_r_ok(from, size), "a frame lies in its record");
	return true;
}

void net_finish_checksum(uint8_t *, uint32_t)
{
}

void net_start_segments(struct net_segmenter *, uint8_t *, uint32_t)
{
}

uint8_t *net_next_segment(struct net_segmenter *, uint32_t *)
{
	return either() ? incoming.bytes : nullptr;
}

void chipset_pulse_irq(uint32_t irq)
{
	pulsed |= 1U << irq;
}

PROOF(uplink)
{
	any_surroundings();
	assume(incoming.header.size >= NET_MIN_PACKET && incoming.header.size <= RECORD_SIZE);
	stream_holds = any_below(1 << 20);
	uplink_serve(&device);
	check(!uplink.packet || has_incoming, "a packet that waits keeps its record");
}

PROOF(vsock_client)
{
	static const struct server_address address;
	const struct vsock_header *header = (const struct vsock_header *)incoming.bytes;
	struct vsock_client client = any(struct vsock_client);
	uint8_t bytes[16];

	any_surroundings();
	assume(header->len <= VSOCK_MAX_PAYLOAD && (uint32_t)client.phase <= CLIENT_CONNECTED);
	vsock_client_connect(&client, &address);
	check(client.phase == CLIENT_IDLE || client.epoch == current_epoch, "no connection outlasts a loss");

	struct span input = vsock_client_input(&client, &address);

	check(!input.size || __CPROVER_r_ok(input.bytes, input.size), "input lies in its record");
	vsock_client_consume(&client, input.size);

	uint32_t credit = client.send_limit - client.sent;

	check(vsock_client_send(&client, &address, bytes, any(uint32_t)) <= credit, "it keeps to the server's credit");
	vsock_client_flush(&client, &address, &device);
}

PROOF(lines)
{
	uint32_t irq = any_below(SVA_LINES);

	sva_system.line_owners[irq] = (uint8_t)any_below(SVA_MAX_DOMAINS);
	this_domain.id = 1;
	lines_raise(irq);
	lines_deliver();
	check(pulsed == (sva_system.line_owners[irq] == 1 ? BIT(irq) : 0), "a line reaches its owner alone");
}
