#include "virtio/vsock/connections.h"

#include <string.h>

/* Of the first connection that is not below these ports. */
static uint32_t position(const struct vsock_connections *table, uint32_t own_port, uint32_t peer_port)
{
	uint32_t low = 0;

	for (uint32_t high = table->count; low < high;) {
		uint32_t middle = (low + high) / 2;
		const struct vsock_connection *there = &table->sorted[middle];

		if (there->own_port < own_port || (there->own_port == own_port && there->peer_port < peer_port))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct vsock_connection *connections_find(struct vsock_connections *table, uint32_t own_port, uint32_t peer_port)
{
	uint32_t at = position(table, own_port, peer_port);
	struct vsock_connection *there = table->sorted + at;

	return at < table->count && there->own_port == own_port && there->peer_port == peer_port ? there : nullptr;
}

/* From the end, where removing is cheapest. */
struct vsock_connection *connections_find_before(struct vsock_connections *table, uint32_t epoch)
{
	for (uint32_t at = table->count; at > 0; at--)
		if (epoch_before(table->sorted[at - 1].epoch, epoch))
			return &table->sorted[at - 1];
	return nullptr;
}

void connections_add(struct vsock_connections *table, uint32_t own_port, uint32_t peer_port, uint32_t epoch)
{
	uint32_t at = position(table, own_port, peer_port);

	memmove(table->sorted + at + 1, table->sorted + at, (table->count++ - at) * sizeof(*table->sorted));
	table->sorted[at] = (struct vsock_connection){own_port, peer_port, epoch};
}

void connections_remove(struct vsock_connections *table, struct vsock_connection *connection)
{
	uint32_t at = (uint32_t)(connection - table->sorted);

	memmove(connection, connection + 1, (--table->count - at) * sizeof(*connection));
}
