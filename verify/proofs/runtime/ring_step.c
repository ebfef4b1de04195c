/* One step along a chain. The runtime reads only its table, and believes what it read. */
#include "model/ring_world.h"

UNWIND(ring_step, 0, 3);
UNWIND(read_across_pages, 0, 1);

static bool within_16_bits(uint64_t table)
{
	return !(table & ~(uint64_t)(UINT16_MAX & -LONGEST));
}

PROOF(ring_step)
{
	struct cursor cursor = any(struct cursor), before;

	begin();
	cursor.indirect = either();
	/* Sums of whole addresses are slow to solve. ring_descriptor has a table that is not aligned. */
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
