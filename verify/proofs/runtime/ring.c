/*
 * The rings. The guest changes its memory at any moment, so every mapping finds new bytes, except at one watched place.
 * The runtime reads only the queue's own structures, writes only its used ring, and believes what it read.
 */
#include "model/device_world.h"

#include "devices/ring.c"

UNWIND(ring_step, 0, 3);

enum {
	LONGEST = sizeof(struct vring_desc)
};

struct piece {
	uint8_t bytes[LONGEST];
};

static struct queue *const queue = &my_device.virtio.queues[0];
static struct queue queue_before;
static struct sva_range readable[2], writable;
static struct piece piece, piece_as_found, watched_content;
static uint64_t watched, mapped_at;
static uint32_t start;
static bool may_write, broke;

#define WATCHED(type) (*(const type *)watched_content.bytes)
#define POSTED        WATCHED(struct vring_desc)

static bool covers(struct sva_range range, uint64_t address)
{
	return address - range.base < range.size;
}

static void end_mapping(void)
{
	uint32_t byte = any_below(LONGEST);

	if (piece.bytes[byte] != piece_as_found.bytes[byte])
		check(may_write && byte >= start && covers(writable, mapped_at + (byte - start)),
		      "only the used ring is written");
	if (mapped_at == watched && !start)
		watched_content = piece;
	piece_as_found = piece;
}

/* Good to the end of the page only. */
uint8_t *ram_map(gpa_t address, enum frame_access access)
{
	end_mapping();
	check(covers(readable[0], address.raw) || covers(readable[1], address.raw) || covers(writable, address.raw),
	      "only the queue's own memory is mapped");
	if (either())
		return NULL;
	havoc(piece);
	start = LONGEST - min(LONGEST, PAGE_SIZE - address.raw % PAGE_SIZE);
	mapped_at = address.raw;
	may_write = access == FRAME_WRITE;
	if (address.raw == watched && !start)
		piece = watched_content;
	piece_as_found = piece;
	return piece.bytes + start;
}

bool ram_make_present(gpa_t address, bool executable)
{
	check(domain_has_ram_at(self.domain, address), "only RAM is made present");
	return either();
}

enum sva_status virtio_break(struct device *device)
{
	broke = true;
	device->running = false;
	return SVA_DENIED;
}

static void begin(void)
{
	any_device();
	assume(my_device.running && queue->enabled);
	queue_before = *queue;
	havoc(watched);
	havoc(watched_content);
	assume(watched % PAGE_SIZE <= PAGE_SIZE - LONGEST);
	mapped_at = watched + 1;
}

static void begin_with_rings(void)
{
	begin();
	readable[0] = (struct sva_range){queue->available, 6 + 2 * queue->size};
	writable = (struct sva_range){queue->used, 6 + 8 * queue->size};
}

static bool succeeded(int32_t status)
{
	end_mapping();
	check(broke == (status == SVA_DENIED), "the core hears that the device is broken");
	check(status != SVA_UNBOUND || sva_chain.unbound % UNIT_SIZE == 0, "the core learns of a unit, and no address");
	if (status < 0)
		check(queue->opened == queue_before.opened && queue->closed == queue_before.closed &&
			      queue->published == queue_before.published,
		      "a failure loses no chain");
	return status >= 0;
}

PROOF(ring_peek)
{
	uint16_t head;

	begin_with_rings();
	if (!succeeded(ring_peek(&my_device, queue, &head)))
		return;

	uint16_t waiting = queue->available_index - queue->opened;

	check(waiting >= 1 && waiting <= queue->size, "the guest has made it available");
	check(mapped_at == queue->available + 4 + 2 * (queue->opened & (queue->size - 1)),
	      "it is the next in the ring");
	check(mapped_at != watched || head == WATCHED(uint16_t), "the head is the guest's");
}

static bool within_16_bits(uint64_t table)
{
	return !(table & ~(uint64_t)(UINT16_MAX & -LONGEST));
}

PROOF(ring_descriptor)
{
	struct vring_desc descriptor;

	begin();
	readable[0] = (struct sva_range){any(uint16_t), LONGEST};
	succeeded(read_descriptor(&my_device, readable[0].base, &descriptor) ? SVA_OK : ring_failure(&my_device));
}

PROOF(ring_step)
{
	struct cursor cursor = any(struct cursor), before;

	begin();
	cursor.indirect = either();
	/* Sums of whole addresses are slow to solve. ring_descriptor has the tables that are not aligned. */
	assume(cursor.steps <= SVA_MAX_DESCRIPTORS && within_16_bits(cursor.table) && within_16_bits(POSTED.addr));
	before = cursor;
	readable[0] = (struct sva_range){cursor.table + cursor.next * LONGEST, LONGEST};
	/* With the watched descriptor first, which may lead to a table; without, in a table already. */
	assume(readable[0].base == watched || cursor.indirect);
	if (readable[0].base == watched && POSTED.flags & VRING_DESC_F_INDIRECT && !cursor.indirect)
		readable[1] = (struct sva_range){POSTED.addr, POSTED.len};

	if (!succeeded(ring_step(&my_device, &cursor))) {
		check(cursor.address == before.address && cursor.left == before.left && cursor.flags == before.flags,
		      "a failure opens no buffer");
		return;
	}
	check(before.next < before.table_size, "the descriptor lies in its table");
	check(cursor.steps == before.steps + 1 && cursor.steps <= SVA_MAX_DESCRIPTORS, "a loop comes to an end");
	check(implies(before.flags & VRING_DESC_F_WRITE, cursor.flags & VRING_DESC_F_WRITE),
	      "readable buffers come first");
	check(!(cursor.flags & VRING_DESC_F_INDIRECT), "a table is no buffer");
	if (cursor.table + (cursor.indirect == before.indirect ? before.next * LONGEST : 0) == watched)
		check(cursor.address == POSTED.addr && cursor.left == POSTED.len && cursor.flags == POSTED.flags &&
			      cursor.next == POSTED.next,
		      "the buffer is as the guest posted it");
}

PROOF(ring_add_used)
{
	uint32_t head = any(uint32_t), length = any(uint32_t);

	begin();
	writable = (struct sva_range){queue->used + 4 + 8 * (queue->closed & (queue->size - 1)), 8};
	if (succeeded(ring_add_used(&my_device, queue, head, length)))
		check(queue->closed == (uint16_t)(queue_before.closed + 1) &&
			      implies(writable.base == watched, POSTED.addr == ((uint64_t)length << 32 | head)),
		      "the next entry has the head and the length");
}

PROOF(ring_publish)
{
	begin_with_rings();
	writable = (struct sva_range){queue->used + 2, 2};
	assume(!covers(readable[0], watched));
	if (succeeded(ring_publish(&my_device, queue)) && queue_before.published != queue->closed)
		check(queue->published == queue->closed &&
			      implies(writable.base == watched, WATCHED(uint16_t) == queue->closed),
		      "the guest sees the chains that are closed, and no more");
}
