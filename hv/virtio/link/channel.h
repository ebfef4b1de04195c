/*
 * A ring of records in each direction, in memory that only two domains map. Each end has one user at a time, whom
 * virtio_signal() wakes. Only cores write the rings: a guest supplies no more than the bytes of a record.
 */
#pragma once

#include "virtio/device.h"

#include <stdatomic.h>

enum : uint32_t {
	CHANNEL_MAX_RECORD = 65616
};

struct channel_record {
	uint32_t size;
	uint32_t epoch; /* as its sender gave it */
};

/* A record starts below the channel's `lap` and may run past it, so none is split. The next one then starts at 0. */
struct channel_ring {
	/* The sender's. */
	alignas(64) _Atomic uint32_t added; /* an offset; the ring is empty when the two are equal */
	_Atomic uint32_t breaks;
	/* Its account of waiting, in ticks. No reset clears it, since the receiver could cause one. */
	uint64_t debt;
	uint64_t settled_at;
	uint64_t bytes_since;
	uint64_t give_up_at; /* 0 unless a wait has begun since the last commit */
	/* The receiver's. */
	alignas(64) _Atomic uint32_t taken;
	atomic_bool listening;
	atomic_bool room_wanted; /* set by the sender */
};

/* One end. Constant; cli/senka/devices/channel.py has the same. */
struct channel {
	struct channel_ring *out; /* each is followed by `lap` bytes, and room for one more record */
	struct channel_ring *in;
	uint32_t lap; /* longer than any record */
	uint16_t peer_domain;
	uint16_t peer_slot;
};

static inline uint8_t *channel_bytes(struct channel_record *record)
{
	return (uint8_t *)(record + 1);
}

static inline void channel_signal(const struct channel *channel)
{
	virtio_signal(channel->peer_domain, channel->peer_slot);
}

/* Both of these throw away what has arrived, and return how many records that was. An end starts closed. */
uint32_t channel_open(const struct channel *channel);
uint32_t channel_close(const struct channel *channel);

static inline bool channel_peer_listens(const struct channel *channel)
{
	return channel->out->listening;
}

/*
 * Records may be lost between two epochs, never within one. Either end starts a new one by closing or by
 * channel_break(). Read it before channel_peer_listens() and channel_peek(), so that no loss goes unnoticed.
 */
static inline uint32_t channel_epoch(const struct channel *channel)
{
	return channel->out->breaks + channel->in->breaks;
}

void channel_break(const struct channel *channel);

/* Room for up to CHANNEL_MAX_RECORD bytes, which lasts until the next commit. Null if none: the peer will signal. */
struct channel_record *channel_reserve(const struct channel *channel, uint32_t size);
/* Sends the reserved record. channel_signal() follows the last of a batch. */
void channel_commit(const struct channel *channel, struct channel_record *record, uint32_t size, uint32_t epoch);

/*
 * A sender that waits holds up its packets for others too, and a receiver can provoke the packets that fill its ring.
 * So waiting is rationed: a receiver earns it by the bytes that it is sent, and by a sixteenth of the time that passes.
 */
struct channel_patience {
	uint32_t most_us; /* that it can have saved up, and starts with */
	uint32_t us_per_kib;
};

/* For a ring without room: whether to wait. If so the device will be served again in time. */
bool channel_wait(const struct channel *channel, const struct virtio_device *device, struct channel_patience patience);

/* The oldest record, or null. The receiver may change its bytes until it takes it. */
static inline struct channel_record *channel_peek(const struct channel *channel)
{
	struct channel_ring *ring = channel->in;
	uint32_t taken = ring->taken;

	return ring->added == taken ? nullptr : (struct channel_record *)((uint8_t *)(ring + 1) + taken);
}

/* channel_offer_room() follows the last of a batch. */
void channel_take(const struct channel *channel, const struct channel_record *record);
void channel_offer_room(const struct channel *channel);
