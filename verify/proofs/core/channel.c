/* One ring, with its two ends at any offsets. */
#include "machine.h"

SHRINK(CHANNEL_MAX_RECORD, 16);
UNWIND(discard_all, 0, 3);

static uint64_t time_now;

#include "base/clock.h"
#define clock_now() time_now

#include "virtio/link/channel.c"

enum : uint32_t {
	LONGEST = sizeof(struct channel_record) + CHANNEL_MAX_RECORD,
	MAX_LAP = 3 * LONGEST,
};

static struct {
	struct channel_ring ring;
	uint64_t words[(MAX_LAP + LONGEST) / 8];
} memory;

static struct channel channel = {&memory.ring, &memory.ring};
static bool signalled;
static uint64_t served_by;

void virtio_signal(uint32_t, uint32_t)
{
	signalled = true;
}

void virtio_serve_by(const struct virtio_device *, uint64_t deadline)
{
	served_by = deadline;
}

static bool is_valid(void)
{
	return memory.ring.added < channel.lap && memory.ring.taken < channel.lap &&
	       (memory.ring.added | memory.ring.taken) % 8 == 0;
}

static void any_ring(void)
{
	havoc(memory);
	channel.lap = any_below(MAX_LAP + 1);
	assume(channel.lap > LONGEST && is_valid());
}

PROOF(channel_sends)
{
	any_ring();

	struct channel_ring before = memory.ring;
	uint32_t size = any_below(CHANNEL_MAX_RECORD + 1);
	uint32_t byte = before.added + any_below(sizeof(struct channel_record) + size);
	bool unread = before.taken <= before.added ? byte >= before.taken && byte < before.added
						   : byte >= before.taken || byte < before.added;
	struct channel_record *record = channel_reserve(&channel, size);

	if (!record) {
		check(before.added != before.taken, "an empty ring has room for any record");
		channel_offer_room(&channel);
		check(signalled, "the sender hears of room");
		return;
	}
	check((uint8_t *)record == (uint8_t *)memory.words + before.added && byte < channel.lap + LONGEST,
	      "a record lies in the ring");
	check(!unread, "and over no unread byte");
	channel_commit(&channel, record, size, 0);
	check(is_valid() && channel_peek(&channel), "the ring does not look empty");
}

PROOF(channel_keeps_order)
{
	any_ring();
	assume(memory.ring.added == memory.ring.taken);

	uint32_t sizes[2] = {any_below(CHANNEL_MAX_RECORD + 1), any_below(CHANNEL_MAX_RECORD + 1)};
	uint32_t epoch = channel_epoch(&channel);

	for (uint32_t index = 0; index < 2; index++) {
		struct channel_record *record = channel_reserve(&channel, sizes[index]);

		assume(record);
		channel_commit(&channel, record, sizes[index], index);
	}
	check(channel_peek(&channel)->size == sizes[0] && channel_peek(&channel)->epoch == 0, "the oldest is first");
	channel_take(&channel, channel_peek(&channel));
	check(channel_peek(&channel)->size == sizes[1] && channel_peek(&channel)->epoch == 1, "and then the next");
	check(channel_close(&channel) == 1, "what is thrown away is counted");
	check(!channel_peer_listens(&channel) && channel_epoch(&channel) != epoch && signalled, "the peer can tell");
	check(channel_open(&channel) == 0 && channel_peer_listens(&channel), "an end opens empty");
}

PROOF(channel_waits_briefly)
{
	const struct channel_patience patience = {.most_us = 15625, .us_per_kib = 4};
	uint64_t most = clock_from_us(patience.most_us);

	any_ring();
	time_now = any_time();
	assume(time_now > 0 && memory.ring.debt <= most);

	struct channel_ring before = memory.ring;

	if (channel_wait(&channel, nullptr, patience))
		check(served_by == memory.ring.give_up_at, "a sender that waits is served when the time is up");
	check(memory.ring.debt <= most, "the debt is bounded");
	if (before.give_up_at) {
		check(memory.ring.give_up_at == before.give_up_at, "waiting never puts that off");
		return;
	}
	check(memory.ring.give_up_at - time_now <= most, "no wait is longer than the most");
	if (!before.bytes_since && before.settled_at == time_now)
		check(memory.ring.give_up_at - time_now == most - before.debt, "what was waited before is deducted");
}
