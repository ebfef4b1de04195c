/*
 * What surrounds a network or socket device: its queues, by the contracts of chain.h, and its channels, by those that
 * channel.c proves. Any work on a chain spends the whole budget, so a service takes one step.
 */
#pragma once

#include "machine.h"

#include "domain.h"
#include "virtio/chain.h"
#include "virtio/link/channel.h"
#include "virtio/link/traffic.h"

#include <string.h>

enum : uint32_t {
	STATE_ADDRESS = 1,
	SETTINGS_ADDRESS = 2,
	RECORD_SIZE = 72,
};

struct record {
	struct channel_record header;
	uint8_t bytes[RECORD_SIZE];
};

struct domain_identity this_domain;
struct traffic traffic[SVA_MAX_DOMAINS][TRAFFIC_KINDS];

static const struct device_layout layout = {.settings = SETTINGS_ADDRESS, .state = STATE_ADDRESS};
static struct virtio_device device = {.layout = &layout};
static uint64_t open_chains;
static bool stopped;

static struct record incoming;
static bool has_incoming;
static uint32_t current_epoch;
static uint32_t ends_open;

#define virtio_spend(own, bytes)      ((own)->budget = 0)
#define channel_peek(channel)         (has_incoming ? &incoming.header : nullptr)
#define channel_epoch(channel)        current_epoch
#define channel_peer_listens(channel) either()

static inline void any_surroundings(void)
{
	havoc(device.features);
	device.budget = 1;
	havoc(incoming);
	has_incoming = either();
	havoc(current_epoch);
}

bool chain_open(struct virtio_device *own, struct chain *chain, uint32_t queue, uint32_t number)
{
	if (stopped)
		return false;
	check(number < SVA_MAX_CHAINS && !(open_chains >> number & 1), "a chain's number is free");
	if (either())
		return false;
	*chain = (struct chain){any_below(RECORD_SIZE + 1), any(uint32_t), (uint16_t)number, (uint16_t)queue};
	open_chains |= BIT(number);
	own->budget = 0;
	return true;
}

static inline bool consume(const struct chain *chain, uint32_t *left, uint32_t size)
{
	check(open_chains >> chain->number & 1, "a chain is open while it is used");
	stopped |= either();
	if (stopped || size > *left)
		return false;
	*left -= size;
	device.budget = 0;
	return true;
}

/* The harness fills what is read with any bytes beforehand. */
bool chain_read(struct virtio_device *, struct chain *chain, void *to, uint32_t size)
{
	check(__CPROVER_w_ok(to, size), "there is room for what is read");
	return consume(chain, &chain->readable, size);
}

bool chain_write(struct virtio_device *, struct chain *chain, const void *from, uint32_t size)
{
	check(__CPROVER_r_ok(from, size) && size <= chain->writable, "what is written exists, and fits");
	return consume(chain, &chain->writable, size);
}

void chain_close(struct virtio_device *, const struct chain *chain)
{
	check(open_chains >> chain->number & 1, "a chain is closed once");
	open_chains &= ~BIT(chain->number);
	device.budget = 0;
}

void virtio_signal(uint32_t, uint32_t)
{
}

uint32_t channel_open(const struct channel *)
{
	ends_open++;
	return any(uint8_t);
}

uint32_t channel_close(const struct channel *)
{
	ends_open--;
	return any(uint8_t);
}

void channel_break(const struct channel *)
{
	current_epoch++;
}

bool channel_wait(const struct channel *, const struct virtio_device *, struct channel_patience)
{
	return either();
}

void channel_take(const struct channel *, const struct channel_record *record)
{
	check(has_incoming && record == &incoming.header, "only the oldest record is taken");
	has_incoming = false;
}

void channel_offer_room(const struct channel *)
{
}
