/* Drivers that break the rules harm their own device, until it is reset, and nothing else. */
#include "case.h"
#include "virtio_driver.h"

#include <senka/sva.h>

enum {
	WRITE = VRING_DESC_F_WRITE,
	NEXT = VRING_DESC_F_NEXT,
	INDIRECT = VRING_DESC_F_INDIRECT,
	ROUNDS = 1500,
};

enum mistake {
	LOOP,
	INDIRECT_LOOP,
	OVERLONG_CHAIN,
	OVER_4_GIB,
	NEXT_PAST_THE_TABLE,
	HEAD_PAST_THE_TABLE,
	TABLE_IN_A_TABLE,
	TABLE_OF_ODD_SIZE,
	READABLE_AFTER_WRITABLE,
	BUFFER_OUTSIDE_RAM,
	BUFFER_PAST_THE_END_OF_RAM,
	BUFFER_IN_THE_DEVICE,
	TABLE_OUTSIDE_RAM,
	INDEX_THAT_JUMPS,
	BUS_MASTERING_OFF,
	MISTAKES,
};

static volatile struct rings rings, other_rings;
static volatile struct vring_desc table[SVA_MAX_DESCRIPTORS + 1];
static uint8_t buffer[64];

static bool works(const struct virtio *device)
{
	virtio_describe(device->rings->descriptors, 0, (uintptr_t)buffer, sizeof(buffer), WRITE);
	virtio_post(device, 0);
	virtio_kick(device);
	return virtio_await(device);
}

static void post_table(unsigned count, uint32_t size_of_each)
{
	for (unsigned i = 0; i < count; i++)
		virtio_describe(table, i, (uintptr_t)buffer, size_of_each, i + 1 < count ? WRITE | NEXT : WRITE);
	virtio_describe(rings.descriptors, 0, (uintptr_t)table, count * sizeof(table[0]), INDIRECT);
}

static uint64_t bad_address(const struct virtio *device, enum mistake mistake)
{
	if (mistake == BUFFER_PAST_THE_END_OF_RAM)
		return spare_ram().base + spare_ram().size - 4;
	return mistake == BUFFER_IN_THE_DEVICE ? (uintptr_t)device->common : UINT64_MAX - 4;
}

static void make(const struct virtio *device, enum mistake mistake)
{
	post_table(mistake == OVERLONG_CHAIN ? COUNT(table) : 2, mistake == OVER_4_GIB ? 2 * GIB : 1);
	switch (mistake) {
	case LOOP:
		rings.descriptors[0] = (struct vring_desc){(uintptr_t)buffer, 0, WRITE | NEXT, 0};
		break;
	case INDIRECT_LOOP:
		table[0].next = 0;
		break;
	case NEXT_PAST_THE_TABLE:
		table[1].flags |= NEXT;
		break;
	case TABLE_IN_A_TABLE:
		table[1] = rings.descriptors[0];
		break;
	case TABLE_OF_ODD_SIZE:
		rings.descriptors[0].len++;
		break;
	case READABLE_AFTER_WRITABLE:
		table[1].flags = 0;
		break;
	case BUFFER_OUTSIDE_RAM:
	case BUFFER_PAST_THE_END_OF_RAM:
	case BUFFER_IN_THE_DEVICE:
		virtio_describe(table, 1, bad_address(device, mistake), 8, WRITE);
		break;
	case TABLE_OUTSIDE_RAM:
		rings.descriptors[0].addr = UNASSIGNED_MMIO;
		break;
	case INDEX_THAT_JUMPS:
		rings.available.index += QUEUE_SIZE;
		break;
	case BUS_MASTERING_OFF:
		pci_write(device->slot, PCI_COMMAND, PCI_COMMAND_IO | PCI_COMMAND_MEMORY);
		break;
	default:
		break;
	}
	virtio_post(device, mistake == HEAD_PAST_THE_TABLE ? QUEUE_SIZE : 0);
}

CASE(bad_rings, break_only_their_device)
{
	const struct virtio other = virtio_find(BALLOON_SLOT, 0, &other_rings);

	virtio_start(&other, PLAIN_FEATURES);
	for (enum mistake mistake = 0; mistake <= MISTAKES; mistake++) {
		const struct virtio device = virtio_find(ENTROPY_SLOT, 0, &rings);

		virtio_start(&device, PLAIN_FEATURES);
		CHECK(works(&device), "before mistake %u", mistake);
		make(&device, mistake);
		virtio_kick(&device);
		if (mistake == MISTAKES) {
			CHECK(virtio_await(&device), "with no mistake");
			break;
		}
		CHECK(!virtio_await(&device) && virtio_is_broken(&device) && rings.used.index == 1, "mistake %u",
		      mistake);
		CHECK(*device.isr & VIRTIO_PCI_ISR_CONFIG, "the driver is told of mistake %u", mistake);
		CHECK(works(&other), "after mistake %u", mistake);
	}
}

CASE(bad_rings, are_refused_as_queues)
{
	const struct virtio device = virtio_find(ENTROPY_SLOT, 0, &rings);

	for (unsigned way = 0; way < 5; way++) {
		virtio_negotiate(&device, PLAIN_FEATURES);
		virtio_place_queue(&device);
		if (way < 3)
			device.common->queue_size = (uint16_t[]){0, QUEUE_SIZE - 1, 2 * QUEUE_SIZE}[way];
		else if (way == 3)
			device.common->queue_used_lo += 2;
		else
			device.common->queue_avail_hi = 1;
		virtio_run(&device);
		CHECK(virtio_is_broken(&device), "way %u", way);
	}
}

/* The balloon and the entropy device take one unit back and forth, each time for the price of zeroing it. */
CASE(hog, keeps_two_devices_busy)
{
	const struct virtio balloon = virtio_find(BALLOON_SLOT, 0, &other_rings);
	const struct virtio entropy = virtio_find(ENTROPY_SLOT, 0, &rings);
	uint64_t end = rdtsc() + ticks_from_us(option_number("us", 0));

	virtio_start(&balloon, PLAIN_FEATURES);
	virtio_start(&entropy, PLAIN_FEATURES);
	for (unsigned i = 0; i < SVA_MAX_DESCRIPTORS; i++)
		virtio_describe(table, i, spare_ram().base, LARGE_PAGE_SIZE,
				i + 1 < SVA_MAX_DESCRIPTORS ? WRITE | NEXT : WRITE);
	virtio_describe(other_rings.descriptors, 0, (uintptr_t)table, SVA_MAX_DESCRIPTORS * sizeof(table[0]), INDIRECT);
	rings.descriptors[0] = other_rings.descriptors[0];
	while (rdtsc() < end) {
		rings.available.index = rings.used.index + QUEUE_SIZE;
		other_rings.available.index = other_rings.used.index + 1;
		virtio_kick(&entropy);
		virtio_kick(&balloon);
	}
	CHECK(!virtio_is_broken(&entropy) && !virtio_is_broken(&balloon) && rings.used.index > QUEUE_SIZE);
}

CASE(neighbour, is_woken_on_time)
{
	uint64_t end = rdtsc() + ticks_from_us(option_number("us", 0)), worst = 0;

	for (uint64_t start; (start = rdtsc()) < end;) {
		sleep_us(1000);

		uint64_t slept = rdtsc() - start;

		worst = slept > worst ? slept : worst;
	}
	CHECK_WITHIN(worst, 0, ticks_from_us(1000 + 500));
}

static struct virtio victim;
static _Atomic bool done;

static uint32_t random_word(void)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005 + 1442695040888963407;
	return state >> 32;
}

/* Every buffer that it names lies within the first spare unit, and no table does. */
static void scribble(void)
{
	while (!done) {
		uint32_t word = random_word();
		volatile struct vring_desc *descriptor = &rings.descriptors[word % QUEUE_SIZE];

		descriptor->addr = spare_ram().base + (word >> 12);
		descriptor->len = random_word() % 512;
		descriptor->flags = word & 0x700 ? WRITE | (word >> 11 & NEXT) : 0;
		descriptor->next = random_word() % (QUEUE_SIZE + 1);
		if (random_word() % 1024 == 0)
			victim.common->device_status = 0;
	}
}

/* With two vCPUs on two CPUs. */
CASE(racing_rings, harm_nothing_else)
{
	uint64_t beyond = spare_ram().base + LARGE_PAGE_SIZE;
	unsigned served = 0, stopped = 0;

	victim = virtio_find(ENTROPY_SLOT, 0, &rings);
	fill_memory(beyond, LARGE_PAGE_SIZE, 0);
	cpu_start(1, scribble);
	for (unsigned round = 0; round < ROUNDS; round++) {
		if (virtio_is_broken(&victim) || !(victim.common->device_status & VIRTIO_CONFIG_S_DRIVER_OK) ||
		    rings.used.index != rings.available.index) {
			virtio_start(&victim, PLAIN_FEATURES);
			stopped++;
		}
		virtio_post(&victim, round % QUEUE_SIZE);
		virtio_kick(&victim);
		served += rings.used.index == rings.available.index;
	}
	done = true;
	cpu_join(1);
	CHECK(served > ROUNDS / 10 && stopped > ROUNDS / 100, "with %u served and %u stopped", served, stopped);
	CHECK(is_all_zeros(beyond, LARGE_PAGE_SIZE));
	virtio_start(&victim, PLAIN_FEATURES);
	CHECK(works(&victim));
}
