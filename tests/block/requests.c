#include <linux/virtio_blk.h>
#include <string.h>

#include "check.h"
#include "rig.h"

enum : uint64_t {
	SECTOR = BLOCK_SECTOR_SIZE,
	MIB = 1 << 20,
	UNIT_BLOCKS = 2 * MIB / BLOCK_SIZE,
	LARGEST_DISK = 1ULL << 43,
};

static uint8_t blocks[2 * BLOCK_SIZE];
static const struct block_extent extent = {.first = 1, .count = 2};
static int steps_left;

static uint64_t plainly(uint64_t)
{
	return 0;
}

static bool has_steps(void)
{
	return steps_left-- > 0;
}

static void start(uint64_t size, uint32_t units, uint32_t levels)
{
	rig.pick = plainly;
	memset(blocks, 'i', sizeof(blocks));
	rig_start(size, (struct block_image){blocks, &extent, 1}, units, levels);
}

static int read_at(uint64_t position, uint32_t size)
{
	return rig_request(VIRTIO_BLK_T_IN, position / SECTOR, RIG_HEADER_SIZE, size + 1);
}

static int fill(uint64_t position, uint32_t size, uint8_t byte)
{
	memset(rig.readable + RIG_HEADER_SIZE, byte, size);
	return rig_request(VIRTIO_BLK_T_OUT, position / SECTOR, RIG_HEADER_SIZE + size, 1);
}

static bool holds(uint64_t position, uint32_t size, uint8_t byte)
{
	return read_at(position, size) == VIRTIO_BLK_S_OK && rig.writable[0] == byte &&
	       !memcmp(rig.writable, rig.writable + 1, size - 1);
}

TEST(disks_agree_with_a_model)
{
	rig.pick = random_below;
	for (int disk = 0; disk < 300; disk++) {
		steps_left = 400;
		rig_compare_with_model(has_steps);
	}
}

TEST(the_id_fills_what_room_it_gets)
{
	start(MIB, 0, 0);
	CHECK_EQUAL(rig_request(VIRTIO_BLK_T_GET_ID, 0, RIG_HEADER_SIZE, 23), VIRTIO_BLK_S_OK);
	CHECK(!memcmp(rig.writable, "twenty-letters-of-id\0\0", 22));
	CHECK_EQUAL(rig_request(VIRTIO_BLK_T_GET_ID, 0, RIG_HEADER_SIZE, 7), VIRTIO_BLK_S_OK);
	CHECK(!memcmp(rig.writable, "twenty", 6));
	rig_end();
}

TEST(a_malformed_write_changes_nothing)
{
	start(MIB, 1, 0);
	CHECK_EQUAL(fill(BLOCK_SIZE, SECTOR + 1, 'w'), VIRTIO_BLK_S_IOERR);
	CHECK_EQUAL(fill(MIB - SECTOR, 2 * SECTOR, 'w'), VIRTIO_BLK_S_IOERR);
	CHECK(rig_request(VIRTIO_BLK_T_OUT, BLOCK_SIZE / SECTOR, RIG_HEADER_SIZE + SECTOR, 0) == RIG_NO_STATUS);
	CHECK(holds(BLOCK_SIZE, BLOCK_SIZE, 'i') && holds(MIB - SECTOR, SECTOR, 0));
	CHECK_EQUAL(rig.units_held, 0);
	rig_end();
}

TEST(a_run_of_blocks_takes_one_copy)
{
	enum {
		WITH_HEADER_AND_STATUS = 3
	};

	start(MIB, 1, 0);
	for (int pass = 0; pass < 2; pass++) {
		CHECK_EQUAL(fill(SECTOR, MIB / 8, 'w'), VIRTIO_BLK_S_OK);
		CHECK_EQUAL(rig.copies, WITH_HEADER_AND_STATUS);
		CHECK(holds(SECTOR, MIB / 8, 'w'));
		CHECK_EQUAL(rig.copies, WITH_HEADER_AND_STATUS);
	}
	rig_end();
}

TEST(zeros_take_memory_only_where_the_image_has_data)
{
	start(64 * MIB, 1, 1);
	for (uint64_t position = 0; position < 64 * MIB; position += MIB / 4)
		CHECK_EQUAL(fill(position, MIB / 4, 0), VIRTIO_BLK_S_OK);
	CHECK(holds(0, MIB / 4, 0));
	rig_end();
}

TEST(long_requests_and_their_padding_resume_across_budgets)
{
	start(MIB, 0, 0);
	CHECK(holds(MIB / 2, RIG_MAX_DATA, 0));
	CHECK(rig.serves > 2);
	CHECK_EQUAL(read_at(MIB, RIG_MAX_DATA), VIRTIO_BLK_S_IOERR);
	CHECK(rig.serves > 2);
	rig_end();
}

/* Blocks this far apart need a node of their own on every level, so they fill the map's room exactly. */
TEST(a_full_overlay_says_so_and_keeps_what_it_has)
{
	const uint64_t apart = LARGEST_DISK / UNIT_BLOCKS;

	start(LARGEST_DISK, 1, 5);
	for (int launch = 0; launch < 2; launch++) {
		for (uint64_t index = 0; index < UNIT_BLOCKS; index++) {
			CHECK(holds(index * apart, BLOCK_SIZE, 0));
			CHECK_EQUAL(fill(index * apart, BLOCK_SIZE, index | 1), VIRTIO_BLK_S_OK);
		}
		CHECK_EQUAL(fill(BLOCK_SIZE, SECTOR, 'w'), VIRTIO_BLK_S_IOERR);
		CHECK_EQUAL(rig.notices, 1);
		CHECK(!strcmp(rig.notice, "disk 2: writes fail, since its write_memory is full; raise that key"));
		CHECK(holds(BLOCK_SIZE, BLOCK_SIZE, 'i'));
		for (uint64_t index = 0; index < UNIT_BLOCKS; index++)
			CHECK(holds(index * apart, BLOCK_SIZE, index | 1));
		CHECK_EQUAL(fill(apart, BLOCK_SIZE, 'w'), VIRTIO_BLK_S_OK);
		rig_power_off();
	}
	rig_end();
}
