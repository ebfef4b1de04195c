#include "virtio/net/switch.h"

#include "base/clock.h"
#include "virtio/net/offload.h"

#include <string.h>

enum {
	MAC_GROUP = 1,        /* broadcast and multicast */
	AGEING_SECONDS = 300, /* IEEE 802.1D's default */
};

static uint64_t mac_at(const uint8_t *bytes)
{
	uint64_t mac = 0;

	memcpy(&mac, bytes, MAC_SIZE);
	return mac;
}

static uint64_t owner_of(const struct switch_port *port, uint64_t mac)
{
	for (uint32_t peer = 0; peer < port->peer_count; peer++)
		if (port->peers[peer].mac == mac)
			return BIT(peer);
	return 0;
}

static uint32_t station_index(uint64_t mac)
{
	return (uint32_t)(mac * 0x9e3779b97f4a7c15 >> (64 - SWITCH_STATION_BITS));
}

bool switch_may_send_from(const struct switch_port *port, const uint8_t *frame)
{
	uint64_t source = mac_at(frame + MAC_SIZE);

	return source == port->mac || (port->is_bridge && !(source & MAC_GROUP) && !owner_of(port, source));
}

uint64_t switch_route(const struct switch_port *port, const struct switch_stations *stations, const uint8_t *frame)
{
	uint64_t destination = mac_at(frame);

	if (destination & MAC_GROUP)
		return BIT(port->peer_count) - 1;

	uint64_t owner = owner_of(port, destination);

	if (owner || destination == port->mac)
		return owner;

	const struct switch_station *station = &stations->table[station_index(destination)];
	bool known = station->mac == destination && clock_now() < station->expires_at &&
		     channel_peer_listens(&port->peers[station->peer].channel);

	return known ? BIT(station->peer) : port->bridges;
}

void switch_learn(struct switch_stations *stations, uint32_t peer, const uint8_t *frame)
{
	uint64_t source = mac_at(frame + MAC_SIZE);

	stations->table[station_index(source)] = (struct switch_station){
		.mac = source,
		.expires_at = clock_now() + AGEING_SECONDS * sva_system.tsc_hz,
		.peer = peer,
	};
}
