/*
 * What the CLI tells the core of a device that reaches outside Senka, at its layout's `outside`.
 * cli/senka/devices/outside.py has the same.
 */
#pragma once

#include "streams/layout.h"
#include "virtio/block/settings.h"
#include "virtio/link/channel.h"

enum : uint32_t {
	NBD_JOBS = 8,
	NBD_WRITE_SIZE = 1 << 19, /* of one command */
	OUTSIDE_STATE_SIZE = SVA_PAGE_SIZE,
};

/* A server: behind a stream if that has a size, and else at a vsock port of the driver domain's. */
struct server_address {
	struct stream stream;
	struct channel channel;
	uint32_t own_cid;
	uint32_t cid;
	uint32_t port;
	uint32_t reserved;
};

struct nbd_settings {
	struct block_disk disk;
	struct server_address server;
	uint32_t buffers;      /* the address of NBD_WRITE_SIZE bytes for each job */
	uint32_t guards_start; /* the file was taken for raw by its content, which the guest must not change */
};

struct uplink_settings {
	struct stream stream;
	struct channel channel; /* its other end is the last peer of this device's own port */
	uint32_t state;
	uint32_t reserved;
};
