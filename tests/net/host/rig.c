#include "rig.h"

#include "control/notice.h"
#include "domain.h"
#include "virtio/net/net.h"
#include "virtio/net/state.h"
#include "virtio/vsock/state.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* As the CLI lays them out. */
static_assert(sizeof(struct channel_ring) == 128 && sizeof(struct channel) == 24);

struct list {
	struct buffer *first;
	struct buffer *last;
};

static struct guest {
	struct virtio_device device;
	struct device_layout layout;
	bool running;
	bool paused;
	uint32_t events;
	uint64_t due;
	uint32_t unsent;
	bool wants_notice[2];
	struct list posted[2];
	struct list used;
	struct buffer *open[SVA_MAX_CHAINS];
} guests[RIG_GUESTS];

static uint32_t guest_count;
static enum device_kind kind;
static uint64_t now;
static struct channel_ring *rings[RIG_GUESTS][RIG_GUESTS];

int32_t rig_budget;
struct sva_system sva_system = {.tsc_hz = 1000000};
struct domain_identity this_domain;
struct traffic traffic[SVA_MAX_DOMAINS][TRAFFIC_KINDS];

unsigned long sim_read_tsc(void)
{
	return now;
}

static void append(struct list *list, struct buffer *buffer)
{
	buffer->next = nullptr;
	*(list->first ? &list->last->next : &list->first) = buffer;
	list->last = buffer;
}

static struct buffer *pop(struct list *list)
{
	struct buffer *buffer = list->first;

	if (buffer)
		list->first = buffer->next;
	return buffer;
}

static void free_all(struct list *list)
{
	while (list->first)
		free(pop(list));
}

static struct guest *guest_of(const struct virtio_device *device)
{
	return &guests[device->slot];
}

bool chain_open(struct virtio_device *device, struct chain *chain, uint32_t queue, uint32_t number)
{
	struct guest *guest = guest_of(device);

	assert(number < SVA_MAX_CHAINS && !guest->open[number]);

	struct buffer *buffer = guest->open[number] = pop(&guest->posted[queue]);

	guest->wants_notice[queue] = !buffer;
	if (!buffer)
		return false;
	*chain = (struct chain){.number = number, .queue = queue};
	*(queue == TRANSMIT ? &chain->readable : &chain->writable) = buffer->size;
	virtio_spend(device, 0);
	return true;
}

static uint8_t *advance(struct virtio_device *device, const struct chain *chain, uint32_t *left, uint32_t size)
{
	struct buffer *buffer = guest_of(device)->open[chain->number];

	*left -= size;
	buffer->done += size;
	device->budget -= (int32_t)size;
	return buffer->bytes + buffer->done - size;
}

bool chain_read(struct virtio_device *device, struct chain *chain, void *to, uint32_t size)
{
	return size <= chain->readable && memcpy(to, advance(device, chain, &chain->readable, size), size);
}

bool chain_write(struct virtio_device *device, struct chain *chain, const void *from, uint32_t size)
{
	return size <= chain->writable && memcpy(advance(device, chain, &chain->writable, size), from, size);
}

void chain_close(struct virtio_device *device, const struct chain *chain)
{
	struct guest *guest = guest_of(device);
	struct buffer *buffer = guest->open[chain->number];

	assert(buffer);
	guest->open[chain->number] = nullptr;
	if (chain->queue == RECEIVE) {
		append(&guest->used, buffer);
	} else {
		free(buffer);
		guest->unsent--;
	}
}

void control_notice(const char *, uint32_t)
{
}

void virtio_signal(uint32_t domain, uint32_t)
{
	guests[domain].events |= EVENT_SIGNAL;
}

void virtio_serve_by(const struct virtio_device *device, uint64_t deadline)
{
	guest_of(device)->due = min(guest_of(device)->due, deadline);
}

void virtio_serve_when_idle(const struct virtio_device *device, uint64_t deadline)
{
	virtio_serve_by(device, deadline);
}

/* A device's layout has 32-bit addresses. The end is that of the mapping, so that an overrun faults. */
static void *low_memory(uint32_t index, size_t size)
{
	enum {
		MOST = 1 << 17
	};
	static uint8_t *areas[2 * RIG_GUESTS];

	if (!areas[index]) {
		areas[index] = mmap(nullptr, MOST + SVA_PAGE_SIZE, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
		assert(areas[index] != MAP_FAILED);
		mprotect(areas[index] + MOST, SVA_PAGE_SIZE, PROT_NONE);
	}
	return memset(areas[index] + MOST - size, 0, size);
}

static struct channel channel_between(uint32_t own, uint32_t peer)
{
	uint32_t lap =
		RIG_SMALLEST_RING - sizeof(struct channel_ring) - sizeof(struct channel_record) - CHANNEL_MAX_RECORD;

	return (struct channel){rings[own][peer], rings[peer][own], lap, .peer_domain = peer};
}

static void start_afresh(enum device_kind new_kind, uint32_t count, size_t state_size)
{
	for (uint32_t number = 0; number < guest_count; number++)
		guest_stop(number);
	kind = new_kind;
	guest_count = count;
	now = 1;
	rig_budget = 2 << 20;
	memset(traffic, 0, sizeof(traffic[0]) * RIG_GUESTS);
	for (uint32_t own = 0; own < count; own++) {
		guests[own] = (struct guest){.device = {.layout = &guests[own].layout, .slot = own}, .due = NEVER};
		guests[own].layout.settings = (uintptr_t)low_memory(own, SVA_PAGE_SIZE);
		guests[own].layout.state = (uintptr_t)low_memory(RIG_GUESTS + own, state_size);
		for (uint32_t peer = 0; peer < count; peer++) {
			if (!rings[own][peer])
				rings[own][peer] = aligned_alloc(SVA_PAGE_SIZE, RIG_SMALLEST_RING);
			*rings[own][peer] = (struct channel_ring){};
		}
	}
}

static uint64_t mac_of(uint32_t number)
{
	return RIG_MAC | (uint64_t)number << 40;
}

void rig_switch(uint32_t count, uint64_t bridges)
{
	start_afresh(KIND_NET, count, NET_STATE_SIZE);
	for (uint32_t own = 0; own < count; own++) {
		struct switch_port *port = window_at(guests[own].layout.settings);

		port->mac = mac_of(own);
		port->is_bridge = bridges >> own & 1;
		for (uint32_t peer = 0; peer < count; peer++) {
			if (peer == own)
				continue;
			port->bridges |= (bridges >> peer & 1) << port->peer_count;
			port->peers[port->peer_count++] =
				(struct switch_peer){channel_between(own, peer), mac_of(peer)};
		}
	}
}

void rig_links(uint32_t count)
{
	start_afresh(KIND_VSOCK, count, VSOCK_STATE_SIZE + (count - 1) * VSOCK_LINK_SIZE);
	for (uint32_t own = 0; own < count; own++) {
		struct vsock_settings *settings = window_at(guests[own].layout.settings);

		settings->cid = RIG_CID + own;
		for (uint32_t peer = 0; peer < count; peer++)
			if (peer != own)
				settings->peers[settings->peer_count++] =
					(struct vsock_peer){channel_between(own, peer), RIG_CID + peer};
	}
}

static bool has_work(struct guest *guest)
{
	if (guest->due <= now) {
		guest->due = NEVER;
		guest->events = EVENT_ALL;
	}
	return guest->running && !guest->paused && guest->events;
}

void rig_step(uint32_t number)
{
	struct guest *guest = &guests[number];

	if (!has_work(guest))
		return;

	uint32_t events = guest->events;

	this_domain.id = number;
	guest->events = 0;
	guest->device.budget = rig_budget;
	(kind == KIND_NET ? net_serve : vsock_serve)(&guest->device, events);
	if (!virtio_has_budget(&guest->device))
		guest->events = EVENT_ALL;
}

void rig_run(void)
{
	for (bool busy = true; busy;) {
		busy = false;
		for (uint32_t number = 0; number < guest_count; number++) {
			busy |= has_work(&guests[number]);
			rig_step(number);
		}
	}
}

void rig_wait_us(uint64_t microseconds)
{
	rig_run();
	now += microseconds;
	rig_run();
}

void guest_start(uint32_t number, uint64_t features)
{
	struct guest *guest = &guests[number];

	guest_stop(number);
	guest->device.features = features;
	guest->running = true;
	guest->paused = false;
	guest->events = EVENT_ALL;
	rig_step(number);
}

void guest_stop(uint32_t number)
{
	struct guest *guest = &guests[number];

	if (guest->running)
		(kind == KIND_NET ? net_reset : vsock_reset)(&guest->device);
	guest->running = false;
	guest->unsent = 0;
	free_all(&guest->posted[RECEIVE]);
	free_all(&guest->posted[TRANSMIT]);
	free_all(&guest->used);
	for (uint32_t chain = 0; chain < SVA_MAX_CHAINS; chain++) {
		free(guest->open[chain]);
		guest->open[chain] = nullptr;
	}
}

void guest_pause(uint32_t number, bool paused)
{
	guests[number].paused = paused;
}

/* As with event indexes, only the first buffer after the device has found none is notified. */
static struct buffer *post(struct guest *guest, uint32_t queue, uint32_t size)
{
	struct buffer *buffer = malloc(sizeof(*buffer) + size);

	assert(buffer);
	*buffer = (struct buffer){.size = size};
	append(&guest->posted[queue], buffer);
	guest->events |= guest->wants_notice[queue] << queue;
	guest->wants_notice[queue] = false;
	return buffer;
}

void guest_send(uint32_t number, const void *bytes, uint32_t size)
{
	if (!guests[number].running)
		return;
	memcpy(post(&guests[number], TRANSMIT, size)->bytes, bytes, size);
	guests[number].unsent++;
}

void guest_post(uint32_t number, uint32_t count, uint32_t size)
{
	while (count--)
		post(&guests[number], RECEIVE, size);
}

uint32_t guest_unsent(uint32_t number)
{
	return guests[number].unsent;
}

const struct buffer *guest_take(uint32_t number)
{
	static struct buffer *taken;

	free(taken);
	return taken = pop(&guests[number].used);
}

const struct traffic *guest_traffic(uint32_t number)
{
	return &traffic[number][kind == KIND_NET ? TRAFFIC_NET : TRAFFIC_VSOCK];
}

uint32_t guest_take_packet(uint32_t number, uint8_t packet[NET_MAX_PACKET])
{
	const struct net_header *header = (const struct net_header *)packet;
	uint32_t size = 0;

	for (uint32_t count = 0; size < sizeof(*header) || count < header->num_buffers; count++) {
		const struct buffer *buffer = guest_take(number);

		if (!buffer && !count)
			return 0;
		assert(buffer && size + buffer->done <= NET_MAX_PACKET);
		memcpy(packet + size, buffer->bytes, buffer->done);
		size += buffer->done;
	}
	return size;
}

void address_packet(uint8_t *packet, uint32_t from, uint32_t to)
{
	const uint8_t addresses[] = {RIG_MAC, 0, 0, 0, 0, to, RIG_MAC, 0, 0, 0, 0, from};

	memcpy(packet + sizeof(struct net_header), addresses, sizeof(addresses));
}
