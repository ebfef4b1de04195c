/*
 * Frames from a network outside, of any lengths and in any pieces, to a guest that stalls. Each of a possible size
 * arrives once, whole, in order and with no offload asked for; each other one is passed over.
 */
#include <endian.h>

#include "control/control.h"
#include "host_end.h"
#include "input.h"
#include "outside/settings.h"
#include "outside/uplink.h"
#include "virtio/net/offload.h"

enum : uint32_t {
	RING = 1 << 17,
	LAP = CHANNEL_MAX_RECORD + 64,
	SETTINGS_ADDRESS = FREE_ADDRESS - 2 * SVA_PAGE_SIZE,
	STATE_ADDRESS = FREE_ADDRESS - SVA_PAGE_SIZE,
	MOST_SENT = 3 * RING,
	PERIOD = 251,
};

static const struct device_layout layout = {.kind = KIND_NET, .outside = SETTINGS_ADDRESS};
static struct uplink_settings *settings;
static uint8_t sent[MOST_SENT], pattern[PERIOD + RING];

static struct {
	struct channel_ring ring;
	uint8_t bytes[LAP + sizeof(struct channel_record) + CHANNEL_MAX_RECORD];
} to_guest, from_guest;

static const struct channel guests_end = {&from_guest.ring, &to_guest.ring, .lap = LAP};

static struct host {
	uint32_t queued, written, arrived; /* in sent[] */
} host;

unsigned long sim_read_tsc(void)
{
	return 0;
}

void control_attend_to(uint32_t)
{
}

void virtio_signal(uint32_t, uint32_t)
{
}

/* The length of the next frame that the guest is owed, which then starts at `arrived`; or 0. */
static uint32_t next_owed(void)
{
	for (uint32_t length; host.written - host.arrived >= sizeof(length); host.arrived += length) {
		memcpy(&length, sent + host.arrived, sizeof(length));
		length = be32toh(length);
		if (length > host.written - host.arrived - sizeof(length))
			break;
		host.arrived += sizeof(length);
		if (length >= ETHERNET_HEADER_SIZE && length <= NET_MAX_PACKET - sizeof(struct net_header))
			return length;
	}
	return 0;
}

static bool receive(void)
{
	static const struct net_header plain;
	struct channel_record *record = channel_peek(&guests_end);

	if (!record)
		return false;

	uint32_t length = next_owed();

	assert(length && record->size == sizeof(plain) + length);
	assert(memcmp(channel_bytes(record), &plain, sizeof(plain)) == 0);
	assert(memcmp(channel_bytes(record) + sizeof(plain), sent + host.arrived, length) == 0);
	host.arrived += length;
	channel_take(&guests_end, record);
	return true;
}

/* A length that is not true makes the next bytes another. */
static void queue_frame(struct input *input, uint8_t how)
{
	uint32_t size = (uint32_t)(take_edgy(input) + (how & 1 ? NET_MAX_PACKET : 0)) % RING;
	uint32_t length = htobe32(how == 14 ? (uint32_t)take_edgy(input) : size);

	if (sizeof(length) + size > MOST_SENT - host.queued)
		return;
	memcpy(sent + host.queued, &length, sizeof(length));
	memcpy(sent + host.queued + sizeof(length), pattern + host.queued % PERIOD, size);
	host.queued += sizeof(length) + size;
}

static bool write_and_serve(uint32_t size, int32_t budget)
{
	size = (uint32_t)min(min(size, host.queued - host.written), host_room(&settings->stream));
	host_write(&settings->stream, sent + host.written, size);
	host.written += size;
	uplink_serve(&(struct virtio_device){.layout = &layout, .budget = budget});
	return size;
}

[[gnu::constructor]] static void map_all(void)
{
	settings = map_at(SETTINGS_ADDRESS, sizeof(*settings));
	*settings = (struct uplink_settings){{.address = FREE_ADDRESS, .size = RING},
					     {&to_guest.ring, &from_guest.ring, .lap = LAP},
					     .state = STATE_ADDRESS};
	map_at(STATE_ADDRESS, OUTSIDE_STATE_SIZE);
	host_map(&settings->stream);
	for (uint32_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = i % PERIOD;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = {data, size};

	to_guest.ring = (struct channel_ring){};
	host = (struct host){};
	host_open(&settings->stream);
	write_and_serve(0, 0);
	while (input.left) {
		uint8_t choice = take(&input, 1), detail = choice / 16;

		if (choice % 4 < 2)
			queue_frame(&input, detail);
		else if (choice % 4 == 2)
			write_and_serve((uint32_t)take_edgy(&input), detail * SVA_PAGE_SIZE);
		else
			receive();
	}
	while (receive() || write_and_serve(RING, INT32_MAX) || receive())
		continue;
	assert(!next_owed());
	return 0;
}
