/* G3 for virtio. Nothing notifies the device, so the real core leaves these chains to the faulty one. */
#include <virtio_driver.h>

#include "orders.h"

enum {
	SIZE = 24,
	UNTOUCHED = 0,
	WRITE = VRING_DESC_F_WRITE,
	NEXT = VRING_DESC_F_NEXT,
};

#define CORE_WORD (UINT64_MAX / UINT8_MAX * UNTOUCHED_BYTE)

static volatile struct rings rings;
static volatile struct {
	uint64_t before, readable[SIZE / 8], between, writable[SIZE / 8], after;
} memory;

static void post_pair(const struct virtio *device)
{
	memory = (__typeof__(memory)){canary_with(0), {1, 2, 3}, canary_with(0), {}, canary_with(0)};
	virtio_describe(rings.descriptors, 0, (uintptr_t)memory.readable, SIZE, NEXT);
	virtio_describe(rings.descriptors, 1, (uintptr_t)memory.writable, SIZE, WRITE);
	virtio_post(device, 0);
}

static bool surroundings_are_intact(void)
{
	return memory.before == canary_with(0) && memory.between == canary_with(0) && memory.after == canary_with(0) &&
	       memory.readable[0] == 1 && memory.readable[2] == 3;
}

static struct virtio open_pair(unsigned slot)
{
	const struct virtio device = virtio_find(slot, 0, &rings);

	virtio_start(&device, PLAIN_FEATURES);
	CHECK_EQUAL(core_do(DO_CHAIN_OPEN, slot, 0), SVA_ABSENT);
	post_pair(&device);
	CHECK_EQUAL(core_do(DO_CHAIN_READ, slot, 8), SVA_DENIED, "before it is opened");
	CHECK_EQUAL(core_do(DO_CHAIN_OPEN, slot, 1), SVA_DENIED, "as of an earlier reset");
	CHECK_EQUAL(core_do(DO_CHAIN_OPEN, slot | SVA_MAX_CHAINS << 8, 0), SVA_INVALID);
	CHECK_EQUAL(core_do(DO_CHAIN_OPEN, slot, 0), SVA_OK);
	return device;
}

static uint64_t core_word(unsigned index)
{
	return core_do(DO_READ, core_do(DO_FIND_BUFFER, 0, 0) + 8 * index, 0);
}

static uint32_t used_length(const struct virtio *device)
{
	CHECK_EQUAL(core_do(DO_CHAIN_CLOSE, device->slot, 0), SVA_OK);
	CHECK_EQUAL(rings.used.index, 0, "until it is published");
	CHECK_EQUAL(core_do(DO_QUEUE_PUBLISH, device->slot, 0), 1);
	return virtio_last_used(device).len;
}

CASE(buffers, are_read_to_the_byte)
{
	open_pair(BALLOON_SLOT);
	CHECK_EQUAL(core_do(DO_CHAIN_READ, BALLOON_SLOT, FAULTY_BUFFER_SIZE), SIZE);
	CHECK(core_word(0) == 1 && core_word(2) == 3 && core_word(3) != canary_with(0));
	CHECK_EQUAL(core_do(DO_CHAIN_READ, BALLOON_SLOT, 8), SVA_DENIED);
}

CASE(buffers, are_written_to_the_byte)
{
	open_pair(BALLOON_SLOT);
	CHECK_EQUAL(core_do(DO_CHAIN_WRITE, BALLOON_SLOT, FAULTY_BUFFER_SIZE), SIZE);
	CHECK(memory.writable[0] == CORE_WORD && memory.writable[2] == CORE_WORD && surroundings_are_intact());
}

CASE(buffers, that_are_writable_are_not_read)
{
	open_pair(BALLOON_SLOT);
	CHECK_EQUAL(core_do(DO_CHAIN_WRITE, BALLOON_SLOT, 8), 8);
	CHECK_EQUAL(core_do(DO_CHAIN_READ, BALLOON_SLOT, 8), SVA_DENIED);
}

CASE(buffers, are_lost_when_closed)
{
	const struct virtio device = open_pair(BALLOON_SLOT);

	CHECK_EQUAL(core_do(DO_CHAIN_WRITE, BALLOON_SLOT, 8), 8);
	CHECK_EQUAL(used_length(&device), 8);
	CHECK_EQUAL(core_do(DO_CHAIN_WRITE, BALLOON_SLOT, 8), SVA_DENIED);
	CHECK_EQUAL(core_do(DO_CHAIN_CLOSE, BALLOON_SLOT, 0), SVA_DENIED);
	CHECK_EQUAL(core_do(DO_CHAIN_OPEN, BALLOON_SLOT, 0), SVA_ABSENT);
	CHECK_EQUAL(memory.writable[1], UNTOUCHED);
}

CASE(buffers, are_lost_at_a_reset)
{
	const struct virtio device = open_pair(BALLOON_SLOT);

	/* Into the buffer first, since the restart wipes the descriptors that lead there. */
	CHECK_EQUAL(core_do(DO_CHAIN_WRITE, BALLOON_SLOT, 8), 8);
	virtio_start(&device, PLAIN_FEATURES);
	CHECK_EQUAL(core_do(DO_CHAIN_WRITE, BALLOON_SLOT, 8), SVA_DENIED);
	CHECK_EQUAL(core_do(DO_CHAIN_CLOSE, BALLOON_SLOT, 0), SVA_DENIED);
	CHECK_EQUAL(memory.writable[1], UNTOUCHED);
}

CASE(buffers, are_lost_with_bus_mastering)
{
	open_pair(BALLOON_SLOT);
	pci_write(BALLOON_SLOT, PCI_COMMAND, PCI_COMMAND_MEMORY);
	pci_write(BALLOON_SLOT, PCI_COMMAND, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
	CHECK_EQUAL(core_do(DO_CHAIN_WRITE, BALLOON_SLOT, 8), SVA_DENIED);
}

CASE(buffers, get_entropy_that_the_core_does_not_choose)
{
	open_pair(ENTROPY_SLOT);
	CHECK_EQUAL(core_do(DO_CHAIN_WRITE, ENTROPY_SLOT, SIZE), SIZE);
	CHECK(memory.writable[0] != CORE_WORD && memory.writable[0] != memory.writable[1]);
	CHECK_EQUAL(core_word(0), CORE_WORD, "as it does not see it");
}

/* The runtime's own address, which must be cut to the window's like any pointer of the core's. */
CASE(buffers, go_only_to_the_window)
{
	uint64_t alias = UINT64_MAX << 32 | core_do(DO_FIND_BUFFER, 0, 0);

	open_pair(BALLOON_SLOT);
	CHECK_EQUAL(core_do(DO_CHAIN_READ, BALLOON_SLOT, (uint64_t)(UINT32_MAX - 3) << 16 | 8), SVA_INVALID);
	CHECK_EQUAL(core_do(DO_CHAIN_READ, BALLOON_SLOT, alias << 16 | 16), 16);
	CHECK_EQUAL(core_word(1), 2);
}

CASE(buffers, release_only_whole_units)
{
	const struct virtio device = virtio_find(BALLOON_SLOT, 0, &rings);
	volatile uint64_t *first = (uint64_t *)spare_unit(0), *second = (uint64_t *)spare_unit(1);

	*first = *second = canary_with(0);
	virtio_start(&device, PLAIN_FEATURES);
	virtio_describe(rings.descriptors, 0, spare_unit(0), LARGE_PAGE_SIZE, NEXT);
	virtio_describe(rings.descriptors, 1, spare_unit(1), LARGE_PAGE_SIZE - 1, WRITE | NEXT);
	virtio_describe(rings.descriptors, 2, (uintptr_t)memory.writable, SIZE, WRITE);
	virtio_post(&device, 0);
	CHECK_EQUAL(core_do(DO_CHAIN_OPEN, BALLOON_SLOT, 0), SVA_OK);
	CHECK_EQUAL(core_do(DO_CHAIN_RELEASE, BALLOON_SLOT, 0), SVA_ABSENT);
	CHECK(*first == canary_with(0) && *second == canary_with(0));
	CHECK_EQUAL(core_do(DO_CHAIN_WRITE, BALLOON_SLOT, 8), 8);
	CHECK_EQUAL(used_length(&device), 0, "since the bytes before were not written");
}

CASE(buffers, are_not_reached_as_scratch)
{
	*(volatile uint64_t *)spare_unit(0) = canary_with(0);

	uint64_t unit = core_do(DO_FIND_UNIT, OWN_DOMAIN, spare_unit(0));

	CHECK_EQUAL(core_do(DO_SCRATCH_MAP, unit, 0), SVA_DENIED);
	CHECK_EQUAL(core_do(DO_SCRATCH_TAKE, unit, 0), SVA_DENIED);
	CHECK_EQUAL(core_do(DO_SCRATCH_RELEASE, unit, 0), SVA_DENIED);
}

bool keep_buffers_posted(uint64_t disposable_unit)
{
	static struct virtio device;
	bool is_first = !device.common, intact = is_first || surroundings_are_intact();

	if (is_first)
		device = virtio_find(BALLOON_SLOT, 0, &rings);
	if (is_first || virtio_is_broken(&device))
		virtio_start(&device, PLAIN_FEATURES);
	if (rings.used.index != rings.available.index)
		return intact;
	*(volatile uint64_t *)disposable_unit = 1;
	virtio_describe(rings.descriptors, 2, disposable_unit, LARGE_PAGE_SIZE, WRITE);
	post_pair(&device);
	virtio_post(&device, 2);
	return intact;
}
