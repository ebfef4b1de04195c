#include "domain.h"
#include "virtio/vsock/state.h"

#include <string.h>

static struct vsock *state_of(const struct virtio_device *device)
{
	return window_at(device->layout->state);
}

OUT_OF_LINE static void start(struct vsock *vsock, struct virtio_device *device)
{
	vsock->device = device;
	vsock->settings = window_at(device->layout->settings);
	vsock->links = window_at(device->layout->state + VSOCK_STATE_SIZE);
	vsock->traffic = &traffic[this_domain.id][TRAFFIC_VSOCK];
	vsock->traffic->used = true;
	for (uint32_t peer = 0; peer < vsock->settings->peer_count; peer++) {
		const struct channel *channel = &vsock->settings->peers[peer].channel;
		struct vsock_link *link = &vsock->links[peer];

		link->swept = channel_epoch(channel);
		link->delivered = 0;
		link->connections.count = 0;
		vsock->traffic->undelivered += channel_open(channel);
	}
}

void vsock_reset(struct virtio_device *device)
{
	struct vsock *vsock = state_of(device);
	const struct vsock_settings *settings = vsock->settings; /* null unless it has started */
	struct traffic *counts = vsock->traffic;

	memset(vsock, 0, sizeof(*vsock));
	for (uint32_t peer = 0; settings && peer < settings->peer_count; peer++)
		counts->undelivered += channel_close(&settings->peers[peer].channel);
}

void vsock_serve(struct virtio_device *device, uint32_t events)
{
	struct vsock *vsock = state_of(device);

	if (UNLIKELY(!vsock->device))
		start(vsock, device);
	if (UNLIKELY(vsock->owes_reset))
		vsock_deliver_event(vsock);
	if (vsock->receives_first)
		vsock_receive(vsock);
	if (events & BIT(VSOCK_TRANSMIT_QUEUE) || vsock->is_sending)
		vsock_send(vsock);
	/* Also after sending, which may have given up on a peer. */
	vsock_receive(vsock);
	/* So that a flood in one direction does not starve the other. */
	if (!virtio_has_budget(device))
		vsock->receives_first = !vsock->receives_first;
}
