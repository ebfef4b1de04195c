/* The rings. The runtime reads only the queue's own structures, and writes only its used ring. */
#include "model/ring_world.h"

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

PROOF(ring_descriptor)
{
	struct vring_desc descriptor;

	begin();
	readable[0] = (struct sva_range){PAGE_SIZE - 5, LONGEST};
	succeeded(read_descriptor(&my_device, readable[0].base, &descriptor) ? SVA_OK : ring_failure(&my_device));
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
