/* Free-page reporting, and a reset in the middle of a report. */
#include "case.h"
#include "virtio_driver.h"

enum {
	VIRTIO_BALLOON_F_REPORTING = 5,
	REPORTING_QUEUE = 4,
};

#define PATTERN 0x5a5a5a5a5a5a5a5a

static volatile struct rings rings;

static struct virtio begin_report(uint64_t address, uint64_t size)
{
	const struct virtio device = virtio_find(BALLOON_SLOT, REPORTING_QUEUE, &rings);

	virtio_start(&device, PLAIN_FEATURES | BIT(VIRTIO_BALLOON_F_REPORTING));
	virtio_describe(rings.descriptors, 0, address, size, VRING_DESC_F_WRITE);
	virtio_post(&device, 0);
	virtio_kick(&device);
	return device;
}

static void report_free(uint64_t address, uint64_t size)
{
	const struct virtio device = begin_report(address, size);

	CHECK(virtio_await(&device));
}

static uint64_t word_at(uint64_t address)
{
	return *(volatile uint64_t *)address;
}

static void touch(struct range range)
{
	for (uint64_t offset = 0; offset < range.size; offset += LARGE_PAGE_SIZE)
		*(volatile uint64_t *)(range.base + offset) = PATTERN;
}

CASE(balloon, takes_whole_units_and_gives_zeros)
{
	uint64_t start = spare_ram().base, middle = start + LARGE_PAGE_SIZE, last = middle + LARGE_PAGE_SIZE;

	fill_memory(start, 3 * LARGE_PAGE_SIZE, PATTERN);
	report_free(start + PAGE_SIZE, 3 * LARGE_PAGE_SIZE - 2 * PAGE_SIZE);
	CHECK(is_all_zeros(middle, LARGE_PAGE_SIZE));
	CHECK(word_at(start) == PATTERN && word_at(last + LARGE_PAGE_SIZE - 8) == PATTERN);
}

CASE(balloon, keeps_nothing_pending_over_a_reset)
{
	const struct range spare = spare_ram();

	touch(spare);

	const struct virtio device = begin_report(spare.base, spare.size);

	device.common->device_status = 0;
	CHECK_EQUAL(rings.used.index, 0, "as the report is not done yet");
	touch(spare);
	sleep_us(2000);
	for (uint64_t offset = 0; offset < spare.size; offset += LARGE_PAGE_SIZE)
		CHECK_EQUAL(word_at(spare.base + offset), PATTERN);
	CHECK_EQUAL(rings.used.index, 0);
}

/* The host types a byte after each line. */
CASE(lender, fills_and_frees)
{
	touch(spare_ram());
	report("full");
	console_get();
	report_free(spare_ram().base, spare_ram().size);
	report("freed");
	console_get();
	CHECK(is_all_zeros(spare_ram().base, LARGE_PAGE_SIZE));
}

CASE(borrower, fills_later)
{
	sleep_us(PATIENCE_US);
	touch(spare_ram());
}
