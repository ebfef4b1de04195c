/* The sorted ring, with up to four nodes and any keys that lie within half the range. */
#include "machine.h"

OPTION("--unwind 6");

#include "base/queue.c"

enum {
	NODES = 4
};

static struct queue queue;
static struct queue_node first, second, third, fourth;
static struct queue_node *const nodes[NODES] = {&first, &second, &third, &fourth};
static uint64_t origin;

/* The nodes are alike, so it is no loss that they are queued in their own order. */
static void any_queue(uint32_t length)
{
	havoc(origin);
	for (uint32_t index = 0; index < NODES; index++) {
		nodes[index]->key = origin + any(uint64_t) % (1ULL << 63);
		assume(index == 0 || index >= length || nodes[index - 1]->key - origin <= nodes[index]->key - origin);
	}
	for (uint32_t index = 0; index < NODES; index++) {
		if (index >= length)
			break;
		nodes[index]->next = index + 1 < length ? nodes[(index + 1) % NODES] : &first;
		nodes[index]->next->previous = nodes[index];
	}
	queue.first = length ? &first : nullptr;
}

/* Walks the ring, checks its links, and returns where `wanted` is; NODES if nowhere. */
static uint32_t position_of(const struct queue_node *wanted, uint32_t length)
{
	uint32_t position = NODES, count = 0;

	for (const struct queue_node *node = queue.first; node; node = queue_next(&queue, node), count++) {
		check(node->next->previous == node, "the ring is linked both ways");
		if (node == wanted)
			position = count;
	}
	check(count == length, "it has all its nodes");
	return position;
}

PROOF(queue_insert)
{
	uint32_t length = any_below(NODES), old = any_below(NODES - 1);

	any_queue(length);
	queue_insert(&queue, &fourth);

	uint32_t position = position_of(&fourth, length + 1);

	check(position < NODES, "the node is in");
	if (old < length)
		check((position <= old) == key_before(fourth.key, nodes[old]->key), "behind all that are no later");
}

PROOF(queue_remove)
{
	uint32_t length = 1 + any_below(NODES), gone = any_below(length), other = any_below(length);

	any_queue(length);
	queue_remove(&queue, nodes[gone]);
	check(!queue_holds(nodes[gone]), "the node is out");
	if (other != gone)
		check(position_of(nodes[other], length - 1) == other - (other > gone), "the others keep their order");
}
