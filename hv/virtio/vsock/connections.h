/*
 * A guest's connections over one link. They are kept only so that each can be reset when the link loses packets:
 * virtio's own event for that would reset the connections of every other link too.
 */
#pragma once

#include <stdint.h>

enum : uint32_t {
	VSOCK_MAX_CONNECTIONS = 1024,
	VSOCK_TABLE_SIZE = 2 * VSOCK_MAX_CONNECTIONS, /* both ends may go up to the limit at once */
};

struct vsock_connection {
	uint32_t own_port;
	uint32_t peer_port;
	uint32_t epoch; /* the channel's, when it was made; it is dead in any other */
};

struct vsock_connections {
	uint32_t count;
	struct vsock_connection sorted[VSOCK_TABLE_SIZE];
};

static inline bool epoch_before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

/* A pointer lasts until the next change. Null if there is none. */
struct vsock_connection *connections_find(struct vsock_connections *table, uint32_t own_port, uint32_t peer_port);
struct vsock_connection *connections_find_before(struct vsock_connections *table, uint32_t epoch);
/* The table has room, and nothing with these ports. */
void connections_add(struct vsock_connections *table, uint32_t own_port, uint32_t peer_port, uint32_t epoch);
void connections_remove(struct vsock_connections *table, struct vsock_connection *connection);
