/* A socket device with one link, and any connections on it. */
SHRINK(VSOCK_MAX_CONNECTIONS, 1);
SHRINK(VSOCK_REFUSALS, 1);
SHRINK(VSOCK_MAX_PAYLOAD, 8);
UNWIND(position, 0, 3);
UNWIND(connections_find_before, 0, 3);
UNWIND(find_buffer, 0, 2);
UNWIND(vsock_deliver_refusals, 0, 2);
UNWIND(sweep, 0, 2);
UNWIND(drain, 0, 2);
UNWIND(vsock_receive, 0, 2);
UNWIND(peer_with, 0, 2);
UNWIND(vsock_send, 0, 2);
UNWIND(vsock_send, 1, 2);
UNWIND(start, 0, 2);
UNWIND(carry_refusals, 0, 2);
UNWIND(vsock_deliver_event, 0, 2);
UNWIND(vsock_reset, 0, 2);

#include "linked_device.h"
#include "virtio/vsock/state.h"

static struct vsock state;
static struct vsock_link own_link;
static struct {
	// NOLINTNEXTLINE(clang-diagnostic-gnu-variable-sized-type-not-at-end): its one peer follows
	struct vsock_settings head;
	struct vsock_peer peer;
} settings;
static struct record outgoing;

/* A table of two moves one entry at most. */
static void move_entry(struct vsock_connection *to, const struct vsock_connection *from, size_t size)
{
	check(size <= sizeof(*to), "the table has room");
	if (size)
		*to = *from;
}

static void *region_at(uint32_t address)
{
	if (address == STATE_ADDRESS)
		return &state;
	return address == SETTINGS_ADDRESS ? (void *)&settings : (void *)&own_link;
}

#undef memmove
#undef memset
#define memmove                 move_entry
#define memset(to, value, size) (*(to) = (struct vsock){})
#define window_at               region_at

#define PIECE_WITHOUT_ARRAYS
#include "any_piece.h"

#include "virtio/vsock/carry.c"
#include "virtio/vsock/connections.c"
#include "virtio/vsock/receive.c"
#include "virtio/vsock/send.c"
#include "virtio/vsock/vsock.c"

static struct vsock_connections *const table = &own_link.connections;
static const struct vsock_header *const arrived = (const struct vsock_header *)incoming.bytes;

struct channel_record *channel_reserve(const struct channel *, uint32_t size)
{
	check(size <= sizeof(struct vsock_header) + VSOCK_MAX_PAYLOAD, "a record is not too long");
	return either() ? &outgoing.header : nullptr;
}

void channel_commit(const struct channel *, struct channel_record *, uint32_t size, uint32_t epoch)
{
	const struct vsock_header *header = (const struct vsock_header *)outgoing.bytes;
	const struct vsock_connection *connection = connections_find(table, header->src_port, header->dst_port);

	check(header->src_cid == settings.head.cid && header->dst_cid == settings.peer.cid, "no CID is forged");
	check(size == sizeof(*header) + header->len, "a record is as long as it says");
	check(connection ? connection->epoch == epoch : header->op == VSOCK_OP_REQUEST, "nothing follows a loss");
	device.budget = 0;
}

static bool is_valid(void)
{
	const struct vsock_connection *sorted = table->sorted;
	bool in_order = sorted[0].own_port != sorted[1].own_port ? sorted[0].own_port < sorted[1].own_port
								 : sorted[0].peer_port < sorted[1].peer_port;

	return table->count <= VSOCK_TABLE_SIZE && implies(table->count == 2, in_order) &&
	       state.refusal_count <= VSOCK_REFUSALS && state.last_served == 0 &&
	       own_link.delivered <= (has_incoming ? arrived->len : 0) &&
	       open_chains == (state.has_buffer << VSOCK_RECEIVE_QUEUE | state.is_sending << VSOCK_TRANSMIT_QUEUE) &&
	       implies(state.has_buffer,
		       state.buffer.number == VSOCK_RECEIVE_QUEUE && state.buffer.writable > sizeof(*arrived)) &&
	       implies(state.is_sending,
		       state.outgoing.number == VSOCK_TRANSMIT_QUEUE && state.header.src_cid == settings.head.cid);
}

static void any_settings(void)
{
	havoc(settings.head.cid);
	havoc(settings.peer.cid);
	settings.head.peer_count = 1;
}

static void any_device(void)
{
	any_surroundings();
	any_settings();
	havoc(state);
	havoc(own_link);
	havoc(open_chains);
	state.has_buffer = either();
	state.is_sending = either();
	state.device = &device;
	state.settings = &settings.head;
	state.links = &own_link;
	state.traffic = &traffic[0][TRAFFIC_VSOCK];
	assume(arrived->len <= VSOCK_MAX_PAYLOAD && is_valid());
}

PROOF(vsock_send)
{
	any_device();

	uint32_t epoch = current_epoch;

	vsock_send(&state);
	check(stopped || is_valid(), "the table stays sorted, and no chain is lost");
	check(implies(state.traffic->congested, current_epoch != epoch), "giving up ends the epoch");
}

PROOF(vsock_deliver)
{
	any_device();
	assume(has_incoming);
	deliver(&state, &settings.peer.channel, &own_link, &incoming.header);
	check(stopped || is_valid(), "the table stays sorted, and no chain is lost");
}

PROOF(vsock_sweep)
{
	any_device();
	if (vsock_deliver_refusals(&state) && sweep(&state, settings.peer.cid, &own_link, current_epoch))
		check(!connections_find_before(table, own_link.swept), "every dead connection has been reset");
	check(stopped || is_valid(), "the table stays sorted, and no chain is lost");
}

/* Without a budget: each step that one would allow is proved above. */
PROOF(vsock_receive)
{
	any_device();
	device.budget = 0;
	vsock_receive(&state);
	check(is_valid(), "the table stays sorted, and no chain is lost");
}

PROOF(vsock_lifetime)
{
	any_settings();
	havoc(own_link);
	vsock_reset(&device);
	vsock_serve(&device, any(uint32_t));
	check(is_valid() && table->count == 0 && ends_open == 1, "it starts with no connection, and listens");
	vsock_reset(&device);
	check(!state.device && ends_open == 0, "a reset closes the channel once");
}

PROOF(vsock_carry)
{
	any_settings();
	vsock_carry(&device, &loaded);
	open_chains = state.has_buffer << VSOCK_RECEIVE_QUEUE | state.is_sending << VSOCK_TRANSMIT_QUEUE;
	check_loaded(is_valid() && state.owes_reset);
}
