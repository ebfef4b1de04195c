#include "virtio/link/channel.h"

#include "base/clock.h"

enum {
	TIME_PER_WAIT = 16
};

static uint32_t end_of_record(uint32_t offset, uint32_t size)
{
	return offset + (uint32_t)sizeof(struct channel_record) + ((size + 7) & ~7U);
}

static uint32_t after_record(const struct channel *channel, uint32_t offset, uint32_t size)
{
	uint32_t end = end_of_record(offset, size);

	return end < channel->lap ? end : 0;
}

/* The sender must not catch up with the receiver, since the ring would then look empty. */
static bool has_room(const struct channel *channel, uint32_t added, uint32_t size)
{
	uint32_t taken = channel->out->taken;
	uint32_t end = end_of_record(added, size);

	return added < taken ? end < taken : end < channel->lap || taken != 0;
}

struct channel_record *channel_reserve(const struct channel *channel, uint32_t size)
{
	struct channel_ring *ring = channel->out;
	uint32_t added = ring->added;

	if (UNLIKELY(!has_room(channel, added, size))) {
		ring->room_wanted = true;
		/* The receiver may have finished its batch before it could see that. */
		if (!has_room(channel, added, size))
			return nullptr;
	}
	return (struct channel_record *)((uint8_t *)(ring + 1) + added);
}

/* A wait is paid for in full when it begins, as it may end without a commit. */
OUT_OF_LINE static void begin_wait(struct channel_ring *ring, struct channel_patience patience, uint64_t now)
{
	uint64_t most = clock_from_us(patience.most_us);
	uint64_t earned_us = min(min(ring->bytes_since, UINT32_MAX) * patience.us_per_kib / 1024, patience.most_us);
	uint64_t earned = clock_from_us((uint32_t)earned_us) + (now - min(now, ring->settled_at)) / TIME_PER_WAIT;

	ring->give_up_at = now + most - (ring->debt - min(ring->debt, earned));
	ring->debt = most;
	ring->settled_at = now;
	ring->bytes_since = 0;
}

OUT_OF_LINE static void refund_wait(struct channel_ring *ring)
{
	uint64_t unused = ring->give_up_at - min(ring->give_up_at, clock_now());

	ring->debt -= min(ring->debt, unused);
	ring->give_up_at = 0;
}

bool channel_wait(const struct channel *channel, const struct virtio_device *device, struct channel_patience patience)
{
	struct channel_ring *ring = channel->out;
	uint64_t now = clock_now();

	if (!ring->give_up_at)
		begin_wait(ring, patience, now);
	if (now >= ring->give_up_at)
		return false;
	virtio_serve_by(device, ring->give_up_at);
	return true;
}

void channel_commit(const struct channel *channel, struct channel_record *record, uint32_t size, uint32_t epoch)
{
	struct channel_ring *ring = channel->out;

	record->size = size;
	record->epoch = epoch;
	if (UNLIKELY(ring->give_up_at))
		refund_wait(ring);
	ring->bytes_since += size;
	ring->added = after_record(channel, ring->added, size);
}

void channel_take(const struct channel *channel, const struct channel_record *record)
{
	channel->in->taken = after_record(channel, channel->in->taken, record->size);
}

void channel_offer_room(const struct channel *channel)
{
	if (channel->in->room_wanted && atomic_exchange(&channel->in->room_wanted, false))
		channel_signal(channel);
}

void channel_break(const struct channel *channel)
{
	channel->out->breaks++;
	channel_signal(channel);
}

/* Ends, since the peer sends at most the record that it has begun to an end that does not listen. */
static uint32_t discard_all(const struct channel *channel)
{
	uint32_t count = 0;

	for (const struct channel_record *record; (record = channel_peek(channel)); count++)
		channel_take(channel, record);
	return count;
}

uint32_t channel_open(const struct channel *channel)
{
	uint32_t discarded = discard_all(channel);

	channel->in->listening = true;
	return discarded;
}

uint32_t channel_close(const struct channel *channel)
{
	channel->in->listening = false;

	uint32_t discarded = discard_all(channel);

	channel_break(channel);
	return discarded;
}
