#include "outside/uplink.h"

#include "outside/settings.h"
#include "streams/stream.h"
#include "virtio/net/offload.h"

struct uplink {
	uint8_t *packet; /* the next to go, inside the oldest record; or null */
	uint32_t size;
	bool segmenting;
	struct net_segmenter segmenter;
};

static_assert(sizeof(struct uplink) <= OUTSIDE_STATE_SIZE);

static void start_packet(struct uplink *uplink, struct channel_record *record)
{
	uplink->packet = channel_bytes(record);
	uplink->size = record->size;
	uplink->segmenting = ((struct net_header *)uplink->packet)->gso_type != NET_HDR_GSO_NONE;
	if (uplink->segmenting) {
		net_start_segments(&uplink->segmenter, uplink->packet, uplink->size);
		uplink->packet = net_next_segment(&uplink->segmenter, &uplink->size);
	}
}

/* False if it must wait for room. Without a connection it is lost. */
static bool send_frame(const struct stream *stream, uint8_t *packet, uint32_t size)
{
	uint32_t frame_size = size - (uint32_t)sizeof(struct net_header);
	uint32_t length = __builtin_bswap32(frame_size);

	if (stream_room(stream) < sizeof(length) + frame_size)
		return !stream_is_open(stream);
	if (((struct net_header *)packet)->flags & NET_HDR_F_NEEDS_CSUM)
		net_finish_checksum(packet, size);
	stream_write(stream, &length, sizeof(length));
	stream_write(stream, packet + sizeof(struct net_header), frame_size);
	return true;
}

static void send(struct virtio_device *device, const struct uplink_settings *settings)
{
	struct uplink *uplink = window_at(settings->state);

	for (struct channel_record *record; virtio_has_budget(device) && (record = channel_peek(&settings->channel));) {
		if (!uplink->packet)
			start_packet(uplink, record);
		if (uplink->packet && !send_frame(&settings->stream, uplink->packet, uplink->size))
			break;
		virtio_spend(device, uplink->size);
		uplink->packet = uplink->segmenting ? net_next_segment(&uplink->segmenter, &uplink->size) : nullptr;
		if (!uplink->packet)
			channel_take(&settings->channel, record);
	}
	channel_offer_room(&settings->channel);
}

/* False if there is no whole frame, or no room for it. */
static bool receive_frame(struct virtio_device *device, const struct uplink_settings *settings)
{
	const struct stream *stream = &settings->stream;
	uint32_t input = stream_input(stream), length;

	if (input < sizeof(length))
		return false;
	stream_peek(stream, &length, sizeof(length));
	length = __builtin_bswap32(length);
	if (input - sizeof(length) < length)
		return false;

	uint32_t size = (uint32_t)sizeof(struct net_header) + length;

	virtio_spend(device, length);
	if (size < NET_MIN_PACKET || size > NET_MAX_PACKET) {
		stream_consume(stream, (uint32_t)sizeof(length) + length);
		return true;
	}

	struct channel_record *record = channel_reserve(&settings->channel, size);

	if (!record)
		return false;

	struct net_header *header = (struct net_header *)channel_bytes(record);

	*header = (struct net_header){};
	stream_consume(stream, sizeof(length));
	if (stream_read(stream, header + 1, length))
		channel_commit(&settings->channel, record, size, 0);
	return true;
}

void uplink_serve(struct virtio_device *device)
{
	const struct uplink_settings *settings = window_at(device->layout->outside);
	bool received = false;

	if (stream_accept(&settings->stream) && !settings->channel.in->listening)
		channel_open(&settings->channel);
	send(device, settings);
	while (virtio_has_budget(device) && receive_frame(device, settings))
		received = true;
	if (received)
		channel_signal(&settings->channel);
}
