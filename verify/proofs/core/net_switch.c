/* A port with up to three peers, and whatever it has learnt. */
#include "machine.h"

SHRINK(SWITCH_MAX_PORTS, 4);
SHRINK(SWITCH_STATION_BITS, 1);
UNWIND(owner_of, 0, 4);

#include <string.h>

#undef memcpy
#define memcpy __builtin_memcpy

#include "virtio/net/switch.c"

static struct channel_ring ring;
static struct switch_port port;
static struct switch_stations stations;
static struct {
	uint8_t bytes[ETHERNET_HEADER_SIZE];
} frame;

static bool stations_are_valid(void)
{
	bool valid = true;

	for (uint32_t index = 0; index < 1 << SWITCH_STATION_BITS; index++) {
		uint32_t peer = stations.table[index].peer;

		valid &= !stations.table[index].expires_at || (peer < port.peer_count && port.bridges >> peer & 1);
	}
	return valid;
}

PROOF(net_switch)
{
	havoc(ring);
	havoc(port);
	havoc(stations);
	havoc(frame);
	for (uint32_t index = 0; index < SWITCH_MAX_PORTS - 1; index++)
		port.peers[index].channel.out = &ring;
	assume(port.peer_count < SWITCH_MAX_PORTS && port.bridges < BIT(port.peer_count) && stations_are_valid());

	uint32_t peer = any_below(port.peer_count);
	uint64_t destination = mac_at(frame.bytes);
	uint64_t source = mac_at(frame.bytes + MAC_SIZE);
	uint64_t targets = switch_route(&port, &stations, frame.bytes);
	bool is_bridge = port.bridges >> peer & 1;

	assume(port.peers[peer].mac != port.mac);
	check(targets < BIT(port.peer_count), "only peers are targets");
	if (targets >> peer & 1 && !(destination & MAC_GROUP))
		check(destination == port.peers[peer].mac || (is_bridge && !owner_of(&port, destination)),
		      "unicast goes to its owner, or with no owner to a bridge");
	if (switch_may_send_from(&port, frame.bytes))
		check(source != port.peers[peer].mac && (port.is_bridge || source == port.mac), "nobody is spoofed");
	if (is_bridge)
		switch_learn(&stations, peer, frame.bytes);
	check(stations_are_valid(), "only bridges have stations behind them");
}
