#include "virtio/net/net.h"

#include "base/clock.h"
#include "domain.h"
#include "virtio/net/state.h"

#include <string.h>

enum {
	BATCH_US = 250
};

static struct net *state_of(const struct virtio_device *device)
{
	return window_at(device->layout->state);
}

OUT_OF_LINE static void start(struct net *net, struct virtio_device *device)
{
	net->device = device;
	net->port = window_at(device->layout->settings);
	net->traffic = &traffic[this_domain.id][TRAFFIC_NET];
	net->traffic->used = true;
	for (uint32_t peer = 0; peer < net->port->peer_count; peer++)
		net->traffic->undelivered += channel_open(&net->port->peers[peer].channel);
	if (net->is_restored)
		net_resume(net);
}

void net_reset(struct virtio_device *device)
{
	struct net *net = state_of(device);
	const struct switch_port *port = net->port; /* null unless it has started */
	struct traffic *counts = net->traffic;

	memset(net, 0, sizeof(*net));
	for (uint32_t peer = 0; port && peer < port->peer_count; peer++)
		counts->undelivered += channel_close(&port->peers[peer].channel);
}

/*
 * The driver domain's bridge notifies for each frame that it forwards, but not again until that frame has been taken.
 * So its frames wait until it halts, and a burst of them costs one exit.
 */
static bool waits_for_more(const struct net *net, uint32_t events)
{
	if (LIKELY(!net->port->is_bridge) || !sva_system.domains[this_domain.id].serves_others || events == EVENT_ALL ||
	    net->sender.targets)
		return false;
	virtio_serve_when_idle(net->device, clock_now() + clock_from_us(BATCH_US));
	return true;
}

void net_serve(struct virtio_device *device, uint32_t events)
{
	struct net *net = state_of(device);

	if (UNLIKELY(!net->device))
		start(net, device);

	bool may_receive = events & (BIT(NET_RECEIVE_QUEUE) | EVENT_SIGNAL);

	if (may_receive && net->receives_first)
		net_receive(net);
	if ((events & BIT(NET_TRANSMIT_QUEUE) || net->sender.targets) && !waits_for_more(net, events))
		net_send(net);
	if (may_receive && !net->receives_first)
		net_receive(net);
	/* So that a flood in one direction does not starve the other. */
	if (!virtio_has_budget(device))
		net->receives_first = !net->receives_first;
}
