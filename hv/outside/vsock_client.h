/* One vsock connection whose near end is the core, not a guest. server.h says what the calls do. */
#pragma once

#include "outside/settings.h"
#include "streams/stream.h"

enum vsock_client_phase {
	CLIENT_IDLE,
	CLIENT_ASKING,
	CLIENT_CONNECTED,
};

struct vsock_client {
	enum vsock_client_phase phase;
	uint32_t epoch;
	uint32_t attempts; /* also gives each its port */
	uint64_t retry_at;
	uint32_t sent;
	uint32_t send_limit; /* as the server's credit has it */
	uint32_t consumed;
	uint32_t credited;
	uint32_t offset; /* in the oldest record's payload */
	bool to_signal;
};

bool vsock_client_connect(struct vsock_client *client, const struct server_address *address);
struct span vsock_client_input(struct vsock_client *client, const struct server_address *address);
void vsock_client_consume(struct vsock_client *client, uint32_t size);
uint32_t vsock_client_send(struct vsock_client *client, const struct server_address *address, const void *bytes,
			   uint32_t size);
void vsock_client_flush(struct vsock_client *client, const struct server_address *address,
			const struct virtio_device *device);
