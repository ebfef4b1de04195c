#include "outside/gateway.h"

#include "base/spinlock.h"
#include "control/control.h"
#include "domain.h"
#include "transfer/transfer.h"
#include "virtio/vsock/vsock.h"

#include <string.h>

enum : uint32_t {
	TOKEN_WORDS = 2 * GATEWAY_TOKEN_SIZE / 4,
	WAITING_CALLERS = 16, /* one more pushes out the oldest, so that silent ones keep nobody out */
};

enum phase : uint8_t {
	PHASE_UNUSED,
	PHASE_FILLING, /* the token */
	PHASE_OFFERED,
	PHASE_JOINED,
	PHASE_LOST,
};

/* Only the control thread moves the phase to and from UNUSED. */
static struct {
	struct spinlock lock; /* also of the host's end of the rings, while it is JOINED. It nests with none */
	_Atomic enum phase phase;
	uint32_t words;
	uint32_t token[TOKEN_WORDS];
	_Atomic uint32_t domain, slot; /* of the device, once it has run */
} offer;

/* A caller is named by its vsock port, which is never 0. */
SVA_DOMAIN_PRIVATE static struct {
	const struct channel *channel;
	uint32_t epoch;
	uint32_t cid;
	uint32_t joined;
	uint32_t send_limit; /* in the stream's output, as that caller's credit has it */
	uint32_t credited;   /* in its input */
	uint32_t waiting[WAITING_CALLERS];
	uint32_t oldest;
	bool has_sent;
	bool has_moved; /* the stream */
} calls;

static void signal_device(void)
{
	if (offer.domain)
		virtio_signal(offer.domain, offer.slot);
}

void gateway_add_to_token(uint32_t word)
{
	spin_lock(&offer.lock);
	if (offer.words < TOKEN_WORDS) {
		offer.token[offer.words++] = word;
		offer.phase = offer.words < TOKEN_WORDS ? PHASE_FILLING : PHASE_OFFERED;
	}
	spin_unlock(&offer.lock);
}

bool gateway_has_stream(void)
{
	return offer.phase != PHASE_UNUSED;
}

bool gateway_attend(void)
{
	if (offer.phase == PHASE_JOINED)
		signal_device();
	return offer.phase != PHASE_LOST;
}

void gateway_withdraw(void)
{
	if (!gateway_has_stream())
		return;
	spin_lock(&offer.lock);
	offer.phase = PHASE_UNUSED;
	offer.words = 0;
	spin_unlock(&offer.lock);
	signal_device();
}

/* Until it has joined, a caller has credit for a token alone. Then it has the ring, so its bytes never wait. */
static bool send(uint32_t caller, uint16_t op, const void *payload, uint32_t size)
{
	struct channel_record *record = channel_reserve(calls.channel, sizeof(struct vsock_header) + size);

	if (!record)
		return false;

	struct vsock_header *header = (struct vsock_header *)channel_bytes(record);
	bool has_joined = caller == calls.joined;

	if (has_joined)
		calls.credited = stream_header(&transfer_stream)->input.taken;
	*header = (struct vsock_header){
		.src_cid = GATEWAY_CID,
		.dst_cid = calls.cid,
		.src_port = GATEWAY_PORT,
		.dst_port = caller,
		.len = size,
		.type = VSOCK_TYPE_STREAM,
		.op = op,
		.buf_alloc = has_joined ? transfer_stream.size : GATEWAY_TOKEN_SIZE,
		.fwd_cnt = has_joined ? GATEWAY_TOKEN_SIZE + calls.credited : 0,
	};
	if (size)
		memcpy(header + 1, payload, size);
	channel_commit(calls.channel, record, sizeof(*header) + size, calls.epoch);
	calls.has_sent = true;
	return true;
}

static void forget(uint32_t caller)
{
	for (uint32_t index = 0; index < WAITING_CALLERS; index++)
		if (calls.waiting[index] == caller)
			calls.waiting[index] = 0;
	if (caller != calls.joined)
		return;
	calls.joined = 0;
	if (offer.phase == PHASE_JOINED) {
		offer.phase = PHASE_LOST;
		calls.has_moved = true;
	}
}

static bool dismiss(uint32_t caller)
{
	if (!send(caller, VSOCK_OP_RST, nullptr, 0))
		return false;
	forget(caller);
	return true;
}

static bool answer(uint32_t caller)
{
	uint32_t *place = &calls.waiting[calls.oldest % WAITING_CALLERS];

	if ((*place && *place != calls.joined && !dismiss(*place)) || !send(caller, VSOCK_OP_RESPONSE, nullptr, 0))
		return false;
	*place = caller;
	calls.oldest++;
	return true;
}

/* In the same time, whatever it holds. */
static bool has_token(const struct vsock_header *header)
{
	uint8_t differences = 0;

	if (offer.phase != PHASE_OFFERED || header->op != VSOCK_OP_RW || header->len != GATEWAY_TOKEN_SIZE)
		return false;
	for (uint32_t index = 0; index < GATEWAY_TOKEN_SIZE; index++)
		differences |= ((const uint8_t *)(header + 1))[index] ^ ((const uint8_t *)offer.token)[index];
	return !differences;
}

static void note_credit(const struct vsock_header *header)
{
	calls.send_limit = header->fwd_cnt + header->buf_alloc - GATEWAY_TOKEN_SIZE;
}

static bool join(const struct vsock_header *header)
{
	calls.joined = header->src_port;
	if (!send(calls.joined, VSOCK_OP_RW, &offer.token[TOKEN_WORDS / 2], GATEWAY_TOKEN_SIZE)) {
		calls.joined = 0;
		return false;
	}
	note_credit(header);
	offer.phase = PHASE_JOINED;
	return true;
}

static bool add_input(const uint8_t *bytes, uint32_t size)
{
	struct stream_positions *input = &stream_header(&transfer_stream)->input;
	uint8_t *ring = stream_rings(&transfer_stream) + transfer_stream.size;
	uint32_t added = input->added, start = added & (transfer_stream.size - 1);
	uint32_t first = (uint32_t)min(size, transfer_stream.size - start);

	if ((uint64_t)(added - input->taken) + size > transfer_stream.size)
		return false;
	memcpy(ring + start, bytes, first);
	memcpy(ring, bytes + first, size - first);
	input->added = added + size;
	calls.has_moved = true;
	return true;
}

/* False if it must wait for room on the channel. */
static bool hear(const struct vsock_header *header)
{
	uint32_t caller = header->src_port;

	if (!caller || header->dst_port != GATEWAY_PORT)
		return true;
	calls.cid = (uint32_t)header->src_cid;
	if (header->op == VSOCK_OP_RST) {
		forget(caller);
		return true;
	}
	if (caller != calls.joined) {
		if (header->op == VSOCK_OP_REQUEST)
			return answer(caller);
		return has_token(header) ? join(header) : dismiss(caller);
	}
	note_credit(header);
	if (header->op == VSOCK_OP_CREDIT_REQUEST)
		return send(caller, VSOCK_OP_CREDIT_UPDATE, nullptr, 0);
	if (header->op == VSOCK_OP_RW)
		return add_input((const uint8_t *)(header + 1), header->len) || dismiss(caller);
	return header->op == VSOCK_OP_CREDIT_UPDATE || dismiss(caller);
}

static bool send_output(void)
{
	struct stream_header *header = stream_header(&transfer_stream);
	uint32_t taken = header->output.taken, start = taken & (transfer_stream.size - 1);
	int32_t credit = (int32_t)(calls.send_limit - taken);
	uint32_t size = (uint32_t)min(min(header->output.added - taken, transfer_stream.size - start),
				      credit > 0 ? min((uint32_t)credit, VSOCK_MAX_PAYLOAD) : 0);

	if (!size)
		return header->input.taken - calls.credited >= stream_credit_step(&transfer_stream) &&
		       send(calls.joined, VSOCK_OP_CREDIT_UPDATE, nullptr, 0);
	if (!send(calls.joined, VSOCK_OP_RW, stream_rings(&transfer_stream) + start, size))
		return false;
	header->output.taken = taken + size;
	calls.has_moved = true;
	return true;
}

static void forget_all(void)
{
	forget(calls.joined);
	memset(calls.waiting, 0, sizeof(calls.waiting));
}

/* Moves one packet. False if there is none, or it must wait. */
static bool step(void)
{
	uint32_t epoch = channel_epoch(calls.channel);

	if (epoch != calls.epoch)
		forget_all();
	calls.epoch = epoch;
	if (calls.joined && offer.phase != PHASE_JOINED)
		return dismiss(calls.joined);
	if (calls.joined && send_output())
		return true;

	struct channel_record *record = channel_peek(calls.channel);

	if (!record)
		return false;
	/* The device has begun an epoch since it was read. */
	if ((int32_t)(record->epoch - epoch) > 0)
		return true;
	if (record->epoch == epoch && !hear((const struct vsock_header *)channel_bytes(record)))
		return false;
	channel_take(calls.channel, record);
	return true;
}

static void tell_others(void)
{
	if (calls.has_sent)
		channel_signal(calls.channel);
	if (calls.has_moved)
		control_attend_to(SVA_CONTROL_DOMAIN);
	calls.has_sent = calls.has_moved = false;
}

void gateway_serve(struct virtio_device *device)
{
	if (!calls.channel) {
		calls.channel = window_at(device->layout->outside);
		offer.slot = device->slot;
		offer.domain = this_domain.id;
		channel_open(calls.channel);
	}

	bool moved;

	/* At least one step, since the device's own work may have spent the budget. */
	do {
		spin_lock(&offer.lock);
		moved = step();
		spin_unlock(&offer.lock);
		virtio_spend(device, moved ? VSOCK_MAX_PAYLOAD : 0);
	} while (moved && virtio_has_budget(device));
	channel_offer_room(calls.channel);
	tell_others();
}

void gateway_reset(void)
{
	spin_lock(&offer.lock);
	forget_all();
	spin_unlock(&offer.lock);
	tell_others();
}
