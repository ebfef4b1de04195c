/* A block request with any header, in a chain of any shape, on a disk of any size. */
#include "machine.h"

#include "any_piece.h"

#include "virtio/block/request.c"

UNWIND(block_request_answer, 0, 4);

static struct virtio_device device;
static struct block_request request;
static bool closed, ends_with_status;

bool chain_open(struct virtio_device *owner, struct chain *chain, uint32_t queue, uint32_t number)
{
	havoc(*chain);
	return either();
}

bool chain_read(struct virtio_device *owner, struct chain *chain, void *to, uint32_t size)
{
	check(size == sizeof(struct virtio_blk_outhdr) && size <= chain->readable, "it reads a header that is there");
	havoc(*(struct virtio_blk_outhdr *)to);
	chain->readable -= size;
	return either();
}

bool chain_write(struct virtio_device *owner, struct chain *chain, const void *from, uint32_t size)
{
	check(size && size <= chain->writable && __CPROVER_r_ok(from, size),
	      "it writes what it has, where there is room");
	chain->writable -= size;
	ends_with_status = from == &request.status && size == 1;
	check(ends_with_status == !chain->writable, "the last byte is the status, and no other");
	owner->budget--;
	return either();
}

void chain_close(struct virtio_device *owner, const struct chain *chain)
{
	check(!chain->writable, "a chain is closed when it is full");
	closed = true;
}

PROOF(block_request_open)
{
	struct block_disk disk = any(struct block_disk);

	havoc(request);
	if (!block_request_open(&device, &request, &disk, any(uint32_t)))
		return;
	check(implies(request.work == BLOCK_WRITE, !disk.readonly), "a read-only disk gets no write");
	check(implies(request.work != BLOCK_NO_WORK, request.chain.writable && request.status == VIRTIO_BLK_S_OK),
	      "no work is done that cannot be answered");
	if (request.left) {
		check(request.position < disk.size && request.left <= disk.size - request.position,
		      "it lies on the disk");
		check(request.work == BLOCK_READ
			      ? request.left < request.chain.writable
			      : request.work == BLOCK_WRITE && request.left == request.chain.readable,
		      "the chain has the bytes to move");
	}
}

PROOF(block_request_answer)
{
	havoc(request);
	device.budget = (int32_t)any_below(3);

	bool has_room = request.chain.writable;

	check(block_request_answer(&device, &request) == closed, "it says whether it closed the chain");
	check(implies(closed && has_room, ends_with_status), "the guest gets the status");
	check(device.budget >= -1, "padding stops with the budget");
}

PROOF(block_request_carry)
{
	struct block_disk disk = any(struct block_disk);

	block_request_carry(&request, &loaded, &disk, 0);
	if (!request.left)
		return;
	check_loaded(request.position < disk.size && request.left <= disk.size - request.position);
	check_loaded(request.work == BLOCK_READ
			     ? request.left < request.chain.writable
			     : request.work == BLOCK_WRITE && request.left <= request.chain.readable && !disk.readonly);
}
