/* The socket device (virtio 1.2, 5.10), and the records on its channels: each is a header and `len` bytes. */
#pragma once

#include "virtio/link/channel.h"

enum : uint32_t {
	VSOCK_TYPE_STREAM = 1,

	VSOCK_OP_REQUEST = 1,
	VSOCK_OP_RESPONSE = 2,
	VSOCK_OP_RST = 3,
	VSOCK_OP_SHUTDOWN = 4,
	VSOCK_OP_RW = 5,
	VSOCK_OP_CREDIT_UPDATE = 6,
	VSOCK_OP_CREDIT_REQUEST = 7,

	VSOCK_MAX_PAYLOAD = 1 << 16, /* in one record */
};

struct __attribute__((packed)) vsock_header {
	uint64_t src_cid;
	uint64_t dst_cid;
	uint32_t src_port;
	uint32_t dst_port;
	uint32_t len;
	uint16_t type;
	uint16_t op;
	uint32_t flags;
	uint32_t buf_alloc;
	uint32_t fwd_cnt;
};

static_assert(sizeof(struct vsock_header) + VSOCK_MAX_PAYLOAD <= CHANNEL_MAX_RECORD);

void vsock_reset(struct virtio_device *device);
void vsock_serve(struct virtio_device *device, uint32_t events);
void vsock_carry(struct virtio_device *device, struct piece *piece);
