/* One port's view of its switch. The switch has no state of its own: each port has a channel to each other port. */
#pragma once

#include "virtio/link/channel.h"

enum : uint32_t {
	SWITCH_MAX_PORTS = 64,
	SWITCH_STATION_BITS = 9,
};

/* An address is kept as a number, with its first byte lowest. */
struct switch_peer {
	struct channel channel;
	uint64_t mac;
};

/* A network device's settings. Constant; cli/senka/devices/net.py has the same. */
struct switch_port {
	uint64_t mac;
	uint64_t bridges; /* a bit for each peer that is one */
	uint32_t is_bridge;
	uint32_t peer_count;
	struct switch_peer peers[SWITCH_MAX_PORTS - 1];
};

/* The addresses that this port has seen behind bridges. One that is pushed out is merely unknown again. */
struct switch_stations {
	struct switch_station {
		uint64_t mac;
		uint64_t expires_at;
		uint32_t peer;
	} table[1 << SWITCH_STATION_BITS];
};

bool switch_may_send_from(const struct switch_port *port, const uint8_t *frame);
/* A bit for each peer that is to have the frame. */
uint64_t switch_route(const struct switch_port *port, const struct switch_stations *stations, const uint8_t *frame);
/* For a frame from a bridge. */
void switch_learn(struct switch_stations *stations, uint32_t peer, const uint8_t *frame);
