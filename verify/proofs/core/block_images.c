/* An image of up to two extents, with blocks of eight bytes, at any block numbers. */
#include "machine.h"

SHRINK(BLOCK_SIZE, 8);

#include <string.h>

#undef memcpy
#undef memset
#define memcpy(to, from, size) check_source(from, size)
#define memset(to, byte, size) check_source(nullptr, size)

static void check_source(const uint8_t *from, uint32_t size);

#include "virtio/block/image.c"

UNWIND(run_at, 0, 4);

enum {
	EXTENTS = 2
};

static struct block_extent extents[EXTENTS];
static uint8_t blocks[EXTENTS * 4 * BLOCK_SIZE];
static struct block_image image = {.blocks = blocks, .extents = extents};
static uint64_t start;
static uint32_t given;

static void any_image(void)
{
	uint64_t end = 0;
	uint32_t stored = 0;

	image.extent_count = any_below(EXTENTS + 1);
	for (uint32_t index = 0; index < EXTENTS; index++) {
		extents[index] = (struct block_extent){any_below(1U << 31), any(uint8_t) % 4, stored};
		assume(extents[index].first >= end && extents[index].count);
		end = extents[index].first + extents[index].count;
		stored += extents[index].count;
	}
	start = any(uint64_t) >> 30;
}

/* Of the `size` bytes from `start` on. Null stands for zeros. */
static void check_source(const uint8_t *from, uint32_t size)
{
	uint32_t offset = any_below(size);
	uint64_t block = (start + offset) / BLOCK_SIZE;
	const uint8_t *expected = nullptr;

	for (uint32_t index = 0; index < EXTENTS; index++)
		if (index < image.extent_count && block - extents[index].first < extents[index].count)
			expected = image.blocks + (extents[index].stored + block - extents[index].first) * BLOCK_SIZE +
				   (start + offset) % BLOCK_SIZE;
	check(from ? from + offset == expected : !expected, "each byte is the disk's");
	given = size;
}

bool chain_write(struct virtio_device *device, struct chain *chain, const void *from, uint32_t size)
{
	check_source(from, size);
	return either();
}

uint32_t block_request_put_zeros(struct virtio_device *device, struct block_request *request, uint32_t size)
{
	check_source(nullptr, size);
	return given = any_below(size + 1);
}

PROOF(block_image_read)
{
	any_image();

	struct block_request request = {.position = start, .left = SVA_MAX_COPY};
	uint32_t size = 1 + any(uint8_t);

	if (block_image_read(nullptr, &request, &image, size))
		check(given && given <= size && request.position == start + given, "it moves on by what it gave");
}

PROOF(block_image_has_hole)
{
	uint32_t size = 1 + any(uint8_t);

	any_image();
	if (block_image_has_hole(&image, start, size))
		check_source(nullptr, size);
}

PROOF(block_image_copy)
{
	any_image();
	block_image_copy(&image, nullptr, start, 1 + any_below(BLOCK_SIZE - start % BLOCK_SIZE));
}
