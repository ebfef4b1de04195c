/* The requests of a block device (virtio 1.2, 5.2.6), apart from whatever holds the disk's data. */
#pragma once

#include <linux/virtio_blk.h>

#include "virtio/block/settings.h"
#include "virtio/chain.h"

enum block_work : uint8_t {
	BLOCK_NO_WORK, /* only the answer is left */
	BLOCK_READ,
	BLOCK_WRITE,
	BLOCK_FLUSH,
};

/* A store moves the `left` bytes at `position` to or from the chain. They lie on the disk, and the chain has them. */
struct block_request {
	struct chain chain;
	uint64_t position;
	uint32_t left;
	enum block_work work;
	uint8_t status;
};

/* Takes the next request, with this chain number. False if there is none, or the device has stopped. */
[[nodiscard]] bool block_request_open(struct virtio_device *device, struct block_request *request,
				      const struct block_disk *disk, uint32_t number);
/* Gives the guest the status. False if the device has stopped, or the budget ran out: then call it again. */
[[nodiscard]] bool block_request_answer(struct virtio_device *device, struct block_request *request);
/* Writes from 1 to `size` zeros to the chain, and returns how many; 0 if the device has stopped. */
uint32_t block_request_put_zeros(struct virtio_device *device, struct block_request *request, uint32_t size);
void block_request_carry(struct block_request *request, struct piece *piece, const struct block_disk *disk,
			 uint32_t number);

static inline void block_request_advance(struct block_request *request, uint32_t size)
{
	request->position += size;
	request->left -= size;
}

/* Gives up what is left of it, with an I/O error. */
static inline void block_request_fail(struct block_request *request)
{
	request->left = 0;
	request->status = VIRTIO_BLK_S_IOERR;
}
