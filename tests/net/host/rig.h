/* Network and socket devices on the host: the real devices and channels, above stand-ins for the queues and the clock.
 */
#pragma once

#include "virtio/link/traffic.h"
#include "virtio/net/offload.h"
#include "virtio/vsock/vsock.h"

enum : uint64_t {
	RIG_GUESTS = 4,
	RIG_SMALLEST_RING = 132 << 10,
	RIG_MAC = 0x02, /* the first byte; the last is the guest's number */
	RIG_CID = 100,  /* plus the guest's number */
	RECEIVE = 0,
	TRANSMIT = 1,

	SENDS_OFFLOADS = BIT(NET_F_CSUM) | BIT(NET_F_HOST_TSO4) | BIT(NET_F_HOST_TSO6),
	TAKES_OFFLOADS = BIT(NET_F_GUEST_CSUM) | BIT(NET_F_GUEST_TSO4) | BIT(NET_F_GUEST_TSO6),
	ALL_FEATURES = SENDS_OFFLOADS | TAKES_OFFLOADS | BIT(NET_F_MRG_RXBUF),
};

struct buffer {
	struct buffer *next;
	uint32_t size;
	uint32_t done; /* read or written */
	uint8_t bytes[];
};

/* Each of these replaces the last system by one whose guests, numbered from 0, are all joined and all stopped. */
void rig_switch(uint32_t count, uint64_t bridges);
void rig_links(uint32_t count);
/* What each service may spend. */
extern int32_t rig_budget;

/* Serves devices until none has events. */
void rig_run(void);
/* Serves one device once, if it has events. */
void rig_step(uint32_t number);
void rig_wait_us(uint64_t microseconds);

void guest_start(uint32_t number, uint64_t features);
void guest_stop(uint32_t number);
/* A paused guest's device is not served. */
void guest_pause(uint32_t number, bool paused);
void guest_send(uint32_t number, const void *bytes, uint32_t size);
void guest_post(uint32_t number, uint32_t count, uint32_t size);
/* What the device has yet to finish with. */
uint32_t guest_unsent(uint32_t number);
/* The oldest receive buffer that has come back, or null. It lasts until the next call. */
const struct buffer *guest_take(uint32_t number);
const struct traffic *guest_traffic(uint32_t number);

/* Joins the buffers of the guest's next network packet, and returns its size, or 0 if there is none. */
uint32_t guest_take_packet(uint32_t number, uint8_t packet[NET_MAX_PACKET]);
/* Fills in the addresses of a packet's frame. */
void address_packet(uint8_t *packet, uint32_t from, uint32_t to);
