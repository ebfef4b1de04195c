#include "virtio/block/overlay.h"

#include <string.h>

#include "control/notice.h"
#include "memory.h"
#include "virtio/block/image.h"
#include "virtio/block/map.h"

enum {
	UNIT_BLOCKS = SVA_UNIT_SIZE / BLOCK_SIZE,
};

static_assert(sizeof(struct block_overlay_use) <= BLOCK_STATE_SIZE);

static uint32_t block_of(uint64_t position)
{
	return (uint32_t)(position / BLOCK_SIZE);
}

/* How many of `size` bytes, from `position` in `slot`, lie in that slot's unit. */
static uint32_t within_unit(uint32_t slot, uint64_t position, uint32_t size)
{
	return (uint32_t)min(size, SVA_UNIT_SIZE - (slot - 1) % UNIT_BLOCKS * BLOCK_SIZE - position % BLOCK_SIZE);
}

/* How many of `size` bytes from `position` lie in the slots from `slot` on, or, if that is 0, in none. */
static uint32_t run_size(const struct block_overlay *overlay, uint32_t slot, uint64_t position, uint32_t size)
{
	uint32_t block = block_of(position);
	uint32_t step = slot != 0;

	for (uint32_t run = BLOCK_SIZE - position % BLOCK_SIZE; run < size; run += BLOCK_SIZE) {
		slot += step;
		if (block_map_get(overlay, ++block) != slot)
			return run;
	}
	return size;
}

/* Valid until the next call that may let other threads run. */
static uint8_t *map_slot(const struct block_overlay *overlay, uint32_t slot, uint64_t position)
{
	uint8_t *unit = window_at(sva_scratch_map(overlay->units[(slot - 1) / UNIT_BLOCKS]));

	return unit + (size_t)((slot - 1) % UNIT_BLOCKS) * BLOCK_SIZE + position % BLOCK_SIZE;
}

static bool moved(struct block_request *request, int32_t size)
{
	if (size < 0)
		return false;
	block_request_advance(request, (uint32_t)size);
	return true;
}

bool block_overlay_read(struct virtio_device *device, struct block_request *request,
			const struct block_settings *settings, uint32_t size)
{
	const struct block_overlay *overlay = &settings->overlay;
	uint64_t position = request->position;

	if (!overlay->use->slots)
		return block_image_read(device, request, &settings->image, size);

	uint32_t slot = block_map_get(overlay, block_of(position));

	if (!slot)
		return block_image_read(device, request, &settings->image, run_size(overlay, 0, position, size));
	size = run_size(overlay, slot, position, within_unit(slot, position, size));
	return moved(request, chain_write_some(device, &request->chain, map_slot(overlay, slot, position), size));
}

static OUT_OF_LINE bool add_unit(const struct block_overlay *overlay)
{
	struct block_overlay_use *use = overlay->use;

	/* The domain's other disks have their shares of its scratch. */
	if (use->units < overlay->unit_limit && memory_take_scratch(&overlay->units[use->units])) {
		use->units++;
		return true;
	}
	control_notice("disk %u: writes fail, since its write_memory is full; raise that key", overlay->disk_number);
	return false;
}

/* After the write, and before a new slot is counted: an export looks at both while the guest runs. */
static void note_changes(const struct block_overlay *overlay, uint32_t slot, uint64_t position, uint32_t size)
{
	for (uint32_t block = block_of(position); block <= block_of(position + size - 1); block++, slot++)
		atomic_store_explicit(&overlay->origins[slot - 1], block | BLOCK_CHANGED, memory_order_release);
}

static bool has_free_slot(const struct block_overlay *overlay)
{
	return overlay->use->slots < overlay->use->units * UNIT_BLOCKS || add_unit(overlay);
}

static bool are_zeros(const uint8_t *bytes, uint32_t size)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

/* Blocks enter the map only when they are whole, so that a reset in mid-request spoils no other bytes. */
static bool write_new_blocks(struct virtio_device *device, struct block_request *request,
			     const struct block_settings *settings, uint32_t size)
{
	const struct block_overlay *overlay = &settings->overlay;
	uint64_t position = request->position;
	uint32_t slot = overlay->use->slots + 1;

	if (!has_free_slot(overlay)) {
		block_request_fail(request);
		return true;
	}
	size = run_size(overlay, 0, position, within_unit(slot, position, size));

	uint8_t *to = map_slot(overlay, slot, position);
	int32_t copied = chain_read_some(device, &request->chain, to, size);

	if (copied <= 0)
		return copied == 0;
	/* Making a file system on a large disk writes gigabytes of these. */
	if (are_zeros(to, (uint32_t)copied) && block_image_has_hole(&settings->image, position, (uint32_t)copied))
		return moved(request, copied);

	uint64_t end = position + (uint32_t)copied;
	uint32_t before = position % BLOCK_SIZE;
	uint32_t after = (BLOCK_SIZE - end % BLOCK_SIZE) % BLOCK_SIZE;

	if (before)
		block_image_copy(&settings->image, to - before, position - before, before);
	if (after)
		block_image_copy(&settings->image, to + copied, end, after);
	note_changes(overlay, slot, position, (uint32_t)copied);
	for (uint32_t block = block_of(position); block < block_of(end + after); block++)
		block_map_add(overlay, block);
	return moved(request, copied);
}

bool block_overlay_write(struct virtio_device *device, struct block_request *request,
			 const struct block_settings *settings, uint32_t size)
{
	const struct block_overlay *overlay = &settings->overlay;
	uint64_t position = request->position;
	uint32_t slot = block_map_get(overlay, block_of(position));

	if (!slot)
		return write_new_blocks(device, request, settings, size);
	size = run_size(overlay, slot, position, within_unit(slot, position, size));

	int32_t copied = chain_read_some(device, &request->chain, map_slot(overlay, slot, position), size);

	if (copied > 0)
		note_changes(overlay, slot, position, (uint32_t)copied);
	return moved(request, copied);
}

void block_overlay_save(const struct block_overlay *overlay, struct piece *piece, uint32_t slot)
{
	uint32_t block = atomic_fetch_and(&overlay->origins[slot - 1], ~BLOCK_CHANGED) & ~BLOCK_CHANGED;

	piece_field(piece, block);
	piece_bytes(piece, map_slot(overlay, slot, 0), BLOCK_SIZE);
}

void block_overlay_load(const struct block_settings *settings, struct piece *piece)
{
	const struct block_overlay *overlay = &settings->overlay;
	uint32_t block = 0;

	piece_field(piece, block);
	if (!piece_expect(piece, (uint64_t)block * BLOCK_SIZE < settings->disk.size))
		return;
	if (!block_map_get(overlay, block)) {
		if (!has_free_slot(overlay)) {
			piece_fail(piece, PIECE_WITHOUT_MEMORY);
			return;
		}
		overlay->origins[overlay->use->slots] = block;
		block_map_add(overlay, block);
	}
	piece_bytes(piece, map_slot(overlay, block_map_get(overlay, block), 0), BLOCK_SIZE);
}

void block_overlay_discard(const struct block_overlay *overlay)
{
	struct block_overlay_use *use = overlay->use;

	block_map_clear(overlay);
	while (use->units)
		memory_return_scratch(overlay->units[--use->units]);
}
