#include "virtio/block/image.h"

#include <string.h>

/* Bytes that lie together in the image, or zeros if `data` is null. */
struct run {
	const uint8_t *data;
	uint32_t size;
};

static uint64_t end_of(const struct block_extent *extent)
{
	return ((uint64_t)extent->first + extent->count) * BLOCK_SIZE;
}

/* The longest one that starts at `position`, up to `size`. */
static struct run run_at(const struct block_image *image, uint64_t position, uint32_t size)
{
	uint64_t low = 0;
	uint64_t high = image->extent_count;

	while (low < high) {
		uint64_t middle = (low + high) / 2;
		const struct block_extent *extent = &image->extents[middle];
		uint64_t start = (uint64_t)extent->first * BLOCK_SIZE;

		if (position < start) {
			size = (uint32_t)min(size, start - position);
			high = middle;
		} else if (position >= end_of(extent)) {
			low = middle + 1;
		} else {
			return (struct run){image->blocks + (uint64_t)extent->stored * BLOCK_SIZE + (position - start),
					    (uint32_t)min(size, end_of(extent) - position)};
		}
	}
	return (struct run){nullptr, size};
}

bool block_image_read(struct virtio_device *device, struct block_request *request, const struct block_image *image,
		      uint32_t size)
{
	struct run run = run_at(image, request->position, size);

	if (!run.data)
		run.size = block_request_put_zeros(device, request, run.size);
	else if (!chain_write(device, &request->chain, run.data, run.size))
		return false;
	block_request_advance(request, run.size);
	return run.size != 0;
}

bool block_image_has_hole(const struct block_image *image, uint64_t position, uint32_t size)
{
	struct run run = run_at(image, position, size);

	return !run.data && run.size == size;
}

void block_image_copy(const struct block_image *image, uint8_t *to, uint64_t position, uint32_t size)
{
	struct run run = run_at(image, position, size);

	if (run.data)
		memcpy(to, run.data, size);
	else
		memset(to, 0, size);
}
