/* One step on an overlay in any state: a disk of five blocks of two bytes, and two units of two blocks. */
#include "machine.h"

SHRINK(BLOCK_SIZE, 2);
SHRINK(SVA_UNIT_SIZE, 4);
OPTION("--unwind 6");

#include <string.h>

#include "base/util.h"

#undef memcmp
#define memcmp(a, b, size) differ((const char *)(a), (const char *)(b), size)
#define window_at(address) (scratch[(address) - 1])

enum {
	BLOCKS = 5,
	DISK_SIZE = BLOCKS * 2,
	UNITS = 2,
};

/* Apart, so that a run from one into the other is out of bounds. */
static uint8_t first_unit[SVA_UNIT_SIZE], second_unit[SVA_UNIT_SIZE];
static uint8_t *const scratch[UNITS] = {first_unit, second_unit};

#include "any_piece.h"

#include "virtio/block/overlay.c"

static uint32_t units[UNITS], slots[BLOCKS], origins[UNITS * UNIT_BLOCKS], held;
static uint8_t original[DISK_SIZE], guest[DISK_SIZE];
static struct block_overlay_use use;
static const struct block_settings settings = {
	.disk.size = DISK_SIZE, .overlay = {.use = &use, .units = units, .origins = origins, .unit_limit = UNITS}};
static struct block_request request;
static const uint8_t *mapped;
static uint32_t start, most, copied;
static bool noticed;

/* block_maps.c proves these three. */
uint32_t block_map_get(const struct block_overlay *overlay, uint32_t block)
{
	return slots[block];
}

void block_map_add(const struct block_overlay *overlay, uint32_t block)
{
	check(!slots[block], "a block gets one slot");
	slots[block] = ++use.slots;
}

void block_map_clear(const struct block_overlay *overlay)
{
	use.slots = 0;
}

/* block_images.c proves these three. */
bool block_image_has_hole(const struct block_image *image, uint64_t position, uint32_t size)
{
	bool is_hole = either();

	for (uint32_t index = 0; index < size; index++)
		is_hole &= !original[position + index];
	return is_hole;
}

void block_image_copy(const struct block_image *image, uint8_t *to, uint64_t position, uint32_t size)
{
	check(size == 1 && __CPROVER_same_object(to, mapped), "part of a block is filled, while it is mapped");
	*to = original[position];
}

bool block_image_read(struct virtio_device *device, struct block_request *reader, const struct block_image *image,
		      uint32_t size)
{
	copied = size;
	for (uint32_t index = 0; index < size; index++)
		guest[start + index] = original[start + index];
	block_request_advance(reader, size);
	return true;
}

bool memory_take_scratch(uint32_t *unit)
{
	*unit = UNITS - ++held;
	return true;
}

void memory_return_scratch(uint32_t unit)
{
	check(unit == UNITS - held--, "it returns the units that it has");
}

void control_notice(const char *format, uint32_t number)
{
	noticed = true;
}

uint32_t sva_scratch_map(uint32_t unit)
{
	check(unit < UNITS && unit >= UNITS - held, "it maps a unit that it has");
	mapped = scratch[unit];
	return unit + 1;
}

/* After 0, other threads may have run. */
static bool copy_some(const void *memory, uint32_t size)
{
	check(size && size <= most && __CPROVER_same_object(memory, mapped),
	      "it copies within the request, while mapped");
	copied = any_below(size + 1);
	if (!copied)
		mapped = nullptr;
	return copied || either();
}

int32_t chain_read_some(struct virtio_device *device, struct chain *chain, void *to, uint32_t size)
{
	if (!copy_some(to, size))
		return -1;
	for (uint32_t index = 0; index < copied; index++)
		((uint8_t *)to)[index] = guest[start + index];
	return (int32_t)copied;
}

int32_t chain_write_some(struct virtio_device *device, struct chain *chain, const void *from, uint32_t size)
{
	if (!copy_some(from, size))
		return -1;
	for (uint32_t index = 0; index < copied; index++)
		guest[start + index] = ((const uint8_t *)from)[index];
	return (int32_t)copied;
}

static bool is_valid(void)
{
	bool valid = use.units == held && held <= UNITS && use.slots <= held * UNIT_BLOCKS;

	for (uint32_t index = 0; index < UNITS; index++)
		valid &= index >= held || units[index] == UNITS - 1 - index;
	for (uint32_t block = 0; block < BLOCKS; block++)
		for (uint32_t other = 0; other <= block; other++)
			valid &= other == block ? slots[block] <= use.slots
						: !slots[block] || slots[block] != slots[other];
	return valid;
}

static uint8_t disk_byte(uint32_t position)
{
	uint32_t slot = slots[position / BLOCK_SIZE];

	if (!slot)
		return original[position];
	return scratch[units[(slot - 1) / UNIT_BLOCKS]][(slot - 1) % UNIT_BLOCKS * BLOCK_SIZE + position % BLOCK_SIZE];
}

static void begin(void)
{
	__CPROVER_havoc_object(first_unit);
	__CPROVER_havoc_object(second_unit);
	__CPROVER_havoc_object(units);
	__CPROVER_havoc_object(slots);
	__CPROVER_havoc_object(original);
	__CPROVER_havoc_object(guest);
	havoc(use);
	havoc(held);
	assume(is_valid());
	start = any_below(DISK_SIZE);
	most = 1 + any_below(5);
	assume(start + most <= DISK_SIZE);
	request = (struct block_request){.position = start, .left = most};
}

PROOF(block_overlay_read)
{
	begin();

	uint32_t watched = any_below(DISK_SIZE);

	if (block_overlay_read(nullptr, &request, &settings, most))
		check(request.position == start + copied, "it moves on by what it gave");
	check(implies(watched - start < copied, guest[watched] == disk_byte(watched)),
	      "the guest gets the disk's bytes");
}

PROOF(block_overlay_write)
{
	begin();

	uint32_t watched = any_below(DISK_SIZE);
	uint8_t before = disk_byte(watched);
	bool running = block_overlay_write(nullptr, &request, &settings, most);

	check(is_valid(), "the overlay stays valid");
	check(disk_byte(watched) == (watched - start < copied ? guest[watched] : before), "just those bytes change");
	if (watched - start < copied && slots[watched / BLOCK_SIZE])
		check(origins[slots[watched / BLOCK_SIZE] - 1] == (watched / BLOCK_SIZE | BLOCK_CHANGED),
		      "an export will know");
	if (request.status)
		check(noticed && use.slots == UNITS * UNIT_BLOCKS, "a write fails only when all is full, and says so");
	else if (running)
		check(request.left == most - copied, "no byte is passed over");
}

PROOF(block_overlay_discard)
{
	begin();
	block_overlay_discard(&settings.overlay);
	check(!held && !use.units && !use.slots, "all goes back");
}

PROOF(block_overlay_load)
{
	begin();
	block_overlay_load(&settings, &loaded);
	check(is_valid(), "it stays valid, whatever is loaded");
}
