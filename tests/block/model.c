/* A model disk. It knows three windows: at the disk's start, in its middle and at its end. */
#include <assert.h>
#include <linux/virtio_blk.h>
#include <string.h>

#include "base/util.h"
#include "rig.h"

enum {
	WINDOWS = 3,
	WINDOW_BLOCKS = 400,
	WINDOW_SIZE = WINDOW_BLOCKS * BLOCK_SIZE,
	BLOCKS = WINDOWS * WINDOW_BLOCKS,
	MAX_EXTENTS = 24,
	MAX_LEVELS = 6,
	UNIT_BLOCKS = 512,
};

static uint8_t noise[BLOCKS * BLOCK_SIZE];

static struct {
	uint64_t size;
	uint32_t units;
	uint32_t first_blocks[WINDOWS];
	struct block_extent extents[MAX_EXTENTS];
	const uint8_t *original[BLOCKS];
	bool is_written[BLOCKS];
	uint32_t written_count;
} model;

static uint8_t written[BLOCKS][BLOCK_SIZE];

static void make_noise(void)
{
	static uint64_t state;

	for (size_t at = state ? sizeof(noise) : 0; at < sizeof(noise); at++) {
		state = state * 6364136223846793005 + 1442695040888963407;
		noise[at] = (uint8_t)(state >> 56);
	}
}

/* Up to `limit`, with small numbers as likely as large ones. */
static uint32_t pick_size(uint32_t limit)
{
	return (uint32_t)rig.pick((limit >> rig.pick(8)) + 1);
}

static uint32_t make_extents(void)
{
	uint32_t count = 0, stored = 0;

	for (uint32_t index = pick_size(BLOCKS), wanted = rig.pick(MAX_EXTENTS); index < BLOCKS && count < wanted;) {
		uint32_t offset = index % WINDOW_BLOCKS, length = 1 + pick_size(WINDOW_BLOCKS - offset - 1);

		model.extents[count++] =
			(struct block_extent){model.first_blocks[index / WINDOW_BLOCKS] + offset, length, stored};
		for (; length; length--)
			model.original[index++] = noise + (size_t)stored++ * BLOCK_SIZE;
		index += 1 + pick_size(WINDOW_BLOCKS / 2);
	}
	return count;
}

static void make_disk(void)
{
	uint32_t levels = rig.pick(MAX_LEVELS + 1);
	uint32_t blocks = (uint32_t)min((uint64_t)(BLOCKS + rig.pick(BLOCKS)) << levels * BLOCK_NODE_BITS, BIT(31));

	model = (typeof(model)){.first_blocks = {0, (blocks - WINDOW_BLOCKS) / 2, blocks - WINDOW_BLOCKS}};
	model.size = (uint64_t)blocks * BLOCK_SIZE - rig.pick(BLOCK_SIZE / BLOCK_SECTOR_SIZE) * BLOCK_SECTOR_SIZE;
	model.units = (1 + rig.pick(RIG_MAX_UNITS + 1)) % (RIG_MAX_UNITS + 1);
	rig.may_reset = rig.pick(2);
	rig_start(model.size, (struct block_image){noise, model.extents, make_extents()}, model.units, levels);
}

static const uint8_t *block_at(uint32_t index)
{
	static const uint8_t zeros[BLOCK_SIZE];

	if (model.is_written[index])
		return written[index];
	return model.original[index] ? model.original[index] : zeros;
}

/* `at` counts through the windows. */
static void check_read(uint32_t at, uint32_t size)
{
	for (uint32_t done = 0; done < size; done += BLOCK_SECTOR_SIZE, at += BLOCK_SECTOR_SIZE)
		assert(!memcmp(rig.writable + done, block_at(at / BLOCK_SIZE) + at % BLOCK_SIZE, BLOCK_SECTOR_SIZE));
}

static void apply_write(uint32_t at, uint32_t size)
{
	for (uint32_t index = at / BLOCK_SIZE; size && index * BLOCK_SIZE < at + size; index++) {
		memmove(written[index], block_at(index), BLOCK_SIZE);
		model.written_count += !model.is_written[index];
		model.is_written[index] = true;
	}
	memcpy((uint8_t *)written + at, rig.readable + RIG_HEADER_SIZE, size);
}

static void check_padding(uint32_t writable)
{
	for (uint32_t at = 0; at + 1 < writable; at++)
		assert(!rig.writable[at]);
}

static void transfer(bool is_write)
{
	uint32_t window = rig.pick(WINDOWS), offset = rig.pick(WINDOW_SIZE / BLOCK_SECTOR_SIZE) * BLOCK_SECTOR_SIZE;
	uint32_t size = pick_size(RIG_MAX_DATA / BLOCK_SECTOR_SIZE) * BLOCK_SECTOR_SIZE;
	/* A read may have more to read, and a write more to write, than it needs. */
	uint32_t spare = rig.pick(4) == 1 ? pick_size(RIG_MAX_DATA / 8) : 0;

	size = (uint32_t)min(size, WINDOW_SIZE - offset);

	uint64_t position = (uint64_t)model.first_blocks[window] * BLOCK_SIZE + offset;
	uint32_t at = window * WINDOW_SIZE + offset, writable = 1 + (is_write ? spare : size);

	memcpy(rig.readable + RIG_HEADER_SIZE, noise + rig.pick(sizeof(noise) - size), size);
	if (rig.pick(4) == 1)
		memset(rig.readable + RIG_HEADER_SIZE, 0, size - pick_size(size));

	int status = rig_request(is_write ? VIRTIO_BLK_T_OUT : VIRTIO_BLK_T_IN, position / BLOCK_SECTOR_SIZE,
				 RIG_HEADER_SIZE + (is_write ? size : spare), writable);
	bool allowed = position + size <= model.size && (!is_write || model.units);

	/* A write that is cut short has changed just the bytes that it took. */
	if (allowed && is_write && rig.bytes_read)
		apply_write(at, rig.bytes_read - RIG_HEADER_SIZE);
	assert(rig.units_held <= model.written_count / UNIT_BLOCKS + 1);
	if (status == RIG_WAS_RESET)
		return;
	if (is_write || !allowed)
		check_padding(writable);
	if (!allowed)
		assert(status == VIRTIO_BLK_S_IOERR);
	else if (is_write && rig.bytes_read < RIG_HEADER_SIZE + size)
		assert(status == VIRTIO_BLK_S_IOERR && model.written_count >= model.units * UNIT_BLOCKS &&
		       rig.notices == 1);
	else
		assert(status == VIRTIO_BLK_S_OK);
	if (allowed && !is_write)
		check_read(at, size);
}

/* One that is not a transfer that the disk allows. */
static void odd_request(void)
{
	uint32_t type = rig.pick(16), readable = pick_size(2048), writable = pick_size(2048);
	uint64_t sector = (rig.pick(2) ? model.size / BLOCK_SECTOR_SIZE + 1 : BIT(55 + rig.pick(9))) + rig.pick(4);
	int status = rig_request(type, sector, readable, writable);

	if (status == RIG_WAS_RESET)
		return;
	if (!writable)
		assert(status == RIG_NO_STATUS);
	else if (readable < RIG_HEADER_SIZE || type == VIRTIO_BLK_T_IN || type == VIRTIO_BLK_T_OUT)
		assert(status == VIRTIO_BLK_S_IOERR);
	else if (type == VIRTIO_BLK_T_FLUSH || type == VIRTIO_BLK_T_GET_ID)
		assert(status == VIRTIO_BLK_S_OK);
	else
		assert(status == VIRTIO_BLK_S_UNSUPP);
}

void rig_compare_with_model(bool (*more)(void))
{
	make_noise();
	make_disk();
	while (more()) {
		uint32_t choice = rig.pick(256);

		if (choice < 232) {
			transfer(choice % 2);
		} else if (choice < 255) {
			odd_request();
		} else {
			rig_power_off();
			memset(model.is_written, 0, sizeof(model.is_written));
			model.written_count = 0;
		}
	}
	rig_end();
}
