#include "virtio/block/request.h"

enum {
	REQUEST_QUEUE = 0,
	STATUS_SIZE = 1,
	ZEROS_SIZE = 1 << 14,
};

static void start_transfer(struct block_request *request, const struct block_disk *disk, enum block_work work,
			   uint64_t sector, uint32_t size)
{
	if (size % BLOCK_SECTOR_SIZE || sector > disk->size / BLOCK_SECTOR_SIZE ||
	    size > disk->size - sector * BLOCK_SECTOR_SIZE) {
		block_request_fail(request);
		return;
	}
	request->work = work;
	request->position = sector * BLOCK_SECTOR_SIZE;
	request->left = size;
}

bool block_request_open(struct virtio_device *device, struct block_request *request, const struct block_disk *disk,
			uint32_t number)
{
	struct chain *chain = &request->chain;
	struct virtio_blk_outhdr header;

	if (!chain_open(device, chain, REQUEST_QUEUE, number))
		return false;
	request->work = BLOCK_NO_WORK;
	request->left = 0;
	request->status = VIRTIO_BLK_S_OK;
	if (chain->readable < sizeof(header) || chain->writable < STATUS_SIZE) {
		block_request_fail(request);
		return true;
	}
	if (!chain_read(device, chain, &header, sizeof(header)))
		return false;

	uint32_t room = chain->writable - STATUS_SIZE;

	switch (header.type) {
	case VIRTIO_BLK_T_IN:
		start_transfer(request, disk, BLOCK_READ, header.sector, room);
		return true;
	case VIRTIO_BLK_T_OUT:
		if (disk->readonly)
			block_request_fail(request);
		else
			start_transfer(request, disk, BLOCK_WRITE, header.sector, chain->readable);
		return true;
	case VIRTIO_BLK_T_FLUSH:
		request->work = BLOCK_FLUSH;
		return true;
	case VIRTIO_BLK_T_GET_ID:
		return !room || chain_write(device, chain, disk->id, (uint32_t)min(room, BLOCK_ID_SIZE));
	default:
		request->status = VIRTIO_BLK_S_UNSUPP;
		return true;
	}
}

uint32_t block_request_put_zeros(struct virtio_device *device, struct block_request *request, uint32_t size)
{
	static const uint8_t zeros[ZEROS_SIZE];

	size = (uint32_t)min(size, sizeof(zeros));
	return chain_write(device, &request->chain, zeros, size) ? size : 0;
}

bool block_request_answer(struct virtio_device *device, struct block_request *request)
{
	struct chain *chain = &request->chain;

	/* The status is the last byte, and a chain is written in order. */
	while (UNLIKELY(chain->writable > STATUS_SIZE)) {
		if (!virtio_has_budget(device) ||
		    !block_request_put_zeros(device, request, chain->writable - STATUS_SIZE))
			return false;
	}
	if (chain->writable && !chain_write(device, chain, &request->status, STATUS_SIZE))
		return false;
	chain_close(device, chain);
	return true;
}

void block_request_carry(struct block_request *request, struct piece *piece, const struct block_disk *disk,
			 uint32_t number)
{
	chain_carry(&request->chain, piece, REQUEST_QUEUE, number);
	piece_field(piece, request->position);
	piece_field(piece, request->left);
	piece_field(piece, request->work);
	piece_field(piece, request->status);

	bool can_read = request->work == BLOCK_READ && request->left < request->chain.writable;
	bool can_write = request->work == BLOCK_WRITE && request->left <= request->chain.readable && !disk->readonly;
	bool on_disk = request->position <= disk->size && request->left <= disk->size - request->position;

	piece_expect(piece, request->work <= BLOCK_FLUSH && (!request->left || (on_disk && (can_read || can_write))));
}
