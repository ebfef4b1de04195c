#include "rig.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "control/notice.h"
#include "memory.h"
#include "sched/sched.h"
#include "virtio/block/block.h"
#include "virtio/chain.h"

enum {
	BUDGET = 8, /* calls */
	MAX_SERVES = 100000,
	NOT_MAPPED = UINT32_MAX,
};

struct rig rig;

/* The core has these by 32-bit addresses. */
static struct low_memory {
	uint8_t units[RIG_MAX_UNITS][SVA_UNIT_SIZE];
	struct block_settings settings;
	uint64_t state[BLOCK_STATE_SIZE / sizeof(uint64_t)];
} *low;

static struct device_layout layout;
static struct virtio_device device = {.layout = &layout};
static bool held[RIG_MAX_UNITS];
static uint32_t mapped = NOT_MAPPED;

static struct {
	enum {
		POSTED,
		OPEN,
		CLOSED,
		STOPPED
	} phase;
	uint32_t readable, writable, written;
} posted;

void sched_poll(void)
{
	mapped = NOT_MAPPED;
}

void control_notice(const char *format, uint32_t number)
{
	assert(snprintf(rig.notice, sizeof(rig.notice), format, number) > 0);
	rig.notices++;
}

/* Backwards, so that the next unit is never the next in memory. They keep their old bytes, which must not show. */
bool memory_take_scratch(uint32_t *unit)
{
	sched_poll();
	assert(rig.units_held < low->settings.overlay.unit_limit);
	*unit = RIG_MAX_UNITS - ++rig.units_held;
	held[*unit] = true;
	return true;
}

void memory_return_scratch(uint32_t unit)
{
	assert(held[unit]);
	held[unit] = false;
	rig.units_held--;
}

uint32_t sva_scratch_map(uint32_t unit)
{
	assert(held[unit]);
	mapped = unit;
	return (uint32_t)(uintptr_t)low->units[unit];
}

static bool is_running(void)
{
	assert(posted.phase == OPEN || posted.phase == STOPPED);
	device.budget--;
	assert(device.budget > -BUDGET);
	if (rig.may_reset && rig.pick(64) == 1)
		posted.phase = STOPPED;
	return posted.phase == OPEN;
}

static void check_mapping(const void *start, uint32_t size)
{
	uintptr_t offset = (uintptr_t)start - (uintptr_t)low->units;

	if (offset < sizeof(low->units))
		assert(offset / SVA_UNIT_SIZE == mapped && (offset + size - 1) / SVA_UNIT_SIZE == mapped);
}

bool chain_open(struct virtio_device *, struct chain *chain, uint32_t queue, uint32_t number)
{
	assert(queue == 0 && number < SVA_MAX_CHAINS && posted.phase != OPEN);
	sched_poll();
	if (posted.phase != POSTED)
		return false;
	posted.phase = OPEN;
	*chain = (struct chain){.readable = posted.readable, .writable = posted.writable};
	return true;
}

void chain_close(struct virtio_device *, const struct chain *)
{
	assert(posted.written == posted.writable);
	if (is_running())
		posted.phase = CLOSED;
}

static void take(struct chain *chain, void *to, uint32_t size)
{
	assert(size <= chain->readable && !posted.written);
	check_mapping(to, size);
	memcpy(to, rig.readable + rig.bytes_read, size);
	rig.bytes_read += size;
	chain->readable -= size;
	rig.copies++;
}

static void give(struct chain *chain, const void *from, uint32_t size)
{
	assert(size <= chain->writable);
	check_mapping(from, size);
	memcpy(rig.writable + posted.written, from, size);
	posted.written += size;
	chain->writable -= size;
	rig.copies++;
}

bool chain_read(struct virtio_device *, struct chain *chain, void *to, uint32_t size)
{
	sched_poll();
	if (is_running())
		take(chain, to, size);
	return posted.phase == OPEN;
}

bool chain_write(struct virtio_device *, struct chain *chain, const void *from, uint32_t size)
{
	sched_poll();
	if (is_running())
		give(chain, from, size);
	return posted.phase == OPEN;
}

static int32_t some_of(uint32_t size)
{
	assert(size && size <= SVA_MAX_COPY);
	if (!is_running())
		return -1;
	switch (rig.pick(8)) {
	case 1:
		sched_poll();
		return 0;
	case 2:
		return (int32_t)(1 + rig.pick(size));
	default:
		return (int32_t)size;
	}
}

int32_t chain_read_some(struct virtio_device *, struct chain *chain, void *to, uint32_t size)
{
	int32_t some = some_of(size);

	if (some > 0)
		take(chain, to, (uint32_t)some);
	return some;
}

int32_t chain_write_some(struct virtio_device *, struct chain *chain, const void *from, uint32_t size)
{
	int32_t some = some_of(size);

	if (some > 0)
		give(chain, from, (uint32_t)some);
	return some;
}

void rig_start(uint64_t size, struct block_image image, uint32_t units, uint32_t levels)
{
	uint32_t root_entries = (uint32_t)((size - 1) / BLOCK_SIZE >> levels * BLOCK_NODE_BITS) + 1;
	size_t node_entries = (size_t)levels * units * (SVA_UNIT_SIZE / BLOCK_SIZE) << BLOCK_NODE_BITS;

	if (!low)
		low = mmap(nullptr, sizeof(*low), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_32BIT, -1, 0);
	assert(low != MAP_FAILED);
	low->settings = (struct block_settings){.disk = {size, "twenty-letters-of-id", !units}, .image = image};
	if (units)
		low->settings.overlay = (struct block_overlay){
			.use = calloc(1, BLOCK_STATE_SIZE),
			.units = calloc(units, sizeof(uint32_t)),
			.map = calloc(root_entries + node_entries, sizeof(uint32_t)),
			.origins = calloc((size_t)units * SVA_UNIT_SIZE / BLOCK_SIZE, sizeof(_Atomic uint32_t)),
			.unit_limit = units,
			.root_entries = root_entries,
			.levels = levels,
			.disk_number = 2,
		};
	layout.settings = (uint32_t)(uintptr_t)&low->settings;
	layout.state = (uint32_t)(uintptr_t)low->state;
}

void rig_power_off(void)
{
	block_power_off(&device);
	assert(!rig.units_held);
}

void rig_end(void)
{
	rig_power_off();
	free(low->settings.overlay.use);
	free(low->settings.overlay.units);
	free(low->settings.overlay.map);
	free(low->settings.overlay.origins);
}

int rig_request(uint32_t type, uint64_t sector, uint32_t readable, uint32_t writable)
{
	memcpy(rig.readable, (uint64_t[]){type, sector}, RIG_HEADER_SIZE);
	memset(rig.writable, 0xee, writable);
	posted = (typeof(posted)){POSTED, readable, writable, 0};
	rig.bytes_read = rig.copies = rig.serves = rig.notices = 0;
	do {
		rig.serves++;
		assert(rig.serves < MAX_SERVES);
		device.budget = BUDGET - (int32_t)rig.pick(BUDGET);
		sched_poll();
		block_serve(&device);
	} while (!virtio_has_budget(&device) && posted.phase != STOPPED);

	if (posted.phase == STOPPED) {
		block_reset(&device);
		return RIG_WAS_RESET;
	}
	assert(posted.phase == CLOSED);
	return writable ? rig.writable[writable - 1] : RIG_NO_STATUS;
}
