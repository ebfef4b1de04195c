/* A network device with two peers. net_offload.c and net_switch.c prove what it leaves to them. */
SHRINK(SVA_MAX_CHAINS, 3);
SHRINK(SWITCH_MAX_PORTS, 3);
SHRINK(SWITCH_STATION_BITS, 0);
SHRINK(NET_HEAD_SIZE, 32);
UNWIND(find_room, 0, 3);
UNWIND(forward, 0, 2);
UNWIND(net_send, 0, 3);
UNWIND(net_send, 1, 3);
UNWIND(gather, 0, 3);
UNWIND(fill, 0, 3);
UNWIND(deliver, 0, 3);
UNWIND(drain, 0, 2);
UNWIND(net_carry, 0, 3);
UNWIND(net_resume, 0, 3);

#include "linked_device.h"
#include "virtio/net/state.h"

enum {
	PEERS = 2
};

static struct net state;
static struct switch_port port = {.peer_count = PEERS};
static struct record first_out, second_out;
static bool has_room_for[PEERS];
static bool header_passed, source_passed;

#undef memcpy
#undef memset
#define memcpy(to, from, size)  check(__CPROVER_w_ok(to, size) && __CPROVER_r_ok(from, size), "a copy is in bounds")
#define memset(to, value, size) (*(to) = (struct net){})
#define window_at(address)      ((address) == STATE_ADDRESS ? (void *)&state : (void *)&port)

#define PIECE_WITHOUT_ARRAYS
#include "any_piece.h"

#include "virtio/net/net.c"
#include "virtio/net/send.c"

/* A store at a variable offset would be one to all of `state`. */
#define with_buffer(call, own, chain, ...)                                   \
	by_buffer(chain, call(own, &state.receiver.buffers[0], __VA_ARGS__), \
		  call(own, &state.receiver.buffers[1], __VA_ARGS__))
#define by_buffer(chain, first, second)        \
	((chain) == &state.receiver.buffers[0] \
		 ? (first)                     \
		 : (check((chain) == &state.receiver.buffers[1], "a buffer exists"), (second)))

#undef memset
#define memset(to, value, size)                 check(__CPROVER_w_ok(to, size), "so is a fill")
#define chain_carry(chain, piece, queue, place) carry_by_cases(chain, place)

static void carry_by_cases(const struct chain *chain, uint32_t number)
{
	if (chain == &state.sender.chain)
		state.sender.chain.number = (uint16_t)number;
	else
		(void)by_buffer(chain, state.receiver.buffers[0].number = (uint16_t)number,
				state.receiver.buffers[1].number = (uint16_t)number);
}

#include "virtio/net/carry.c"

#define chain_open(...)  with_buffer(chain_open, __VA_ARGS__)
#define chain_write(...) with_buffer(chain_write, __VA_ARGS__)

#include "virtio/net/receive.c"

void virtio_serve_when_idle(const struct virtio_device *, uint64_t)
{
}

void control_notice(const char *, uint32_t)
{
}

bool net_check_header(uint8_t *, uint32_t size, uint64_t)
{
	check(size >= NET_MIN_PACKET, "a packet has its headers");
	return header_passed = either();
}

bool switch_may_send_from(const struct switch_port *, const uint8_t *)
{
	return source_passed = either();
}

uint64_t switch_route(const struct switch_port *, const struct switch_stations *, const uint8_t *)
{
	return any_below(BIT(PEERS));
}

void switch_learn(struct switch_stations *, uint32_t peer, const uint8_t *)
{
	check(port.bridges >> peer & 1, "only bridges teach");
}

struct channel_record *channel_reserve(const struct channel *channel, uint32_t)
{
	bool is_first = channel == &port.peers[0].channel;

	has_room_for[!is_first] |= either();
	if (!has_room_for[!is_first])
		return nullptr;
	return is_first ? &first_out.header : &second_out.header;
}

void channel_commit(const struct channel *, struct channel_record *, uint32_t size, uint32_t)
{
	check(header_passed && source_passed && size >= NET_MIN_PACKET, "only what has passed the checks is sent");
	device.budget = 0;
}

void net_finish_checksum(uint8_t *, uint32_t)
{
}

void net_start_segments(struct net_segmenter *, uint8_t *packet, uint32_t)
{
	check(((struct net_header *)packet)->gso_type != NET_HDR_GSO_NONE, "a segment is not segmented again");
}

uint8_t *net_next_segment(struct net_segmenter *, uint32_t *size)
{
	((struct net_header *)incoming.bytes)->gso_type = NET_HDR_GSO_NONE;
	*size = any_below(RECORD_SIZE + 1);
	return either() ? incoming.bytes : nullptr;
}

static bool is_valid(void)
{
	const struct net_receiver *receiver = &state.receiver;
	const struct net_sender *sender = &state.sender;
	bool valid = receiver->first < NET_BUFFERS && receiver->count <= NET_BUFFERS && receiver->peer < PEERS &&
		     receiver->size <= RECORD_SIZE && implies(receiver->packet, has_incoming) &&
		     sender->targets < BIT(PEERS) && (sender->targets != 0) == (open_chains >> NET_BUFFERS & 1);

	for (uint32_t number = 0; number < NET_BUFFERS; number++) {
		bool is_open = (number + NET_BUFFERS - receiver->first) % NET_BUFFERS < receiver->count;

		valid &= is_open == (open_chains >> number & 1) &&
			 implies(is_open, receiver->buffers[number].number == number);
	}
	return valid &&
	       implies(sender->targets, header_passed && source_passed && sender->size >= NET_MIN_PACKET &&
						sender->size <= RECORD_SIZE && sender->chain.number == NET_BUFFERS);
}

static void any_device(void)
{
	any_surroundings();
	havoc(state);
	havoc(open_chains);
	havoc(port.bridges);
	header_passed = source_passed = either();
	state.device = &device;
	state.port = &port;
	state.traffic = &traffic[0][TRAFFIC_NET];
	state.receiver.packet = either() ? incoming.bytes : nullptr;
	assume(incoming.header.size <= RECORD_SIZE && is_valid());
}

PROOF(net_send)
{
	any_device();
	net_send(&state);
	check(is_valid(), "a chain stays open only while its packet waits");
}

PROOF(net_deliver)
{
	any_device();
	assume(has_incoming);

	bool done = deliver(&state);

	check(is_valid() && done != has_incoming, "the open chains are the buffers that it knows of");
}

/* Without a budget: each step that one would allow is proved above. */
PROOF(net_receive)
{
	any_device();
	device.budget = 0;
	net_receive(&state);
	check(is_valid() && implies(has_incoming, state.receiver.packet),
	      "a record is left only while it is being delivered");
}

PROOF(net_lifetime)
{
	net_reset(&device);
	net_serve(&device, any(uint32_t));
	check(is_valid() && ends_open == PEERS, "it starts valid, and listens to each peer");
	net_reset(&device);
	check(!state.device && ends_open == 0, "a reset closes each channel once");
}

PROOF(net_carry)
{
	net_carry(&device, &loaded);
	for (uint32_t index = 0; index < NET_BUFFERS; index++)
		open_chains |= (uint64_t)(index < state.receiver.count) << (state.receiver.first + index) % NET_BUFFERS;
	check_loaded(is_valid());
	if (loaded.fault)
		return;
	open_chains |= (uint64_t)state.owes_chain << NET_BUFFERS;
	state.device = &device;
	state.port = &port;
	port.bridges = any_below(BIT(PEERS));
	header_passed = source_passed = true;
	net_resume(&state);
	check(is_valid(), "the chain of a packet that is lost goes back");
}
