#include "base/queue.h"
#include "check.h"

enum {
	NODES = 24
};

TEST(queue_stays_sorted_and_stable_across_a_wrap)
{
	struct queue queue = {};
	struct queue_node nodes[NODES] = {};
	int inserted_at[NODES];
	int count = 0;

	for (int step = 0; step < 100000; step++) {
		struct queue_node *node = &nodes[random_below(NODES)];

		if (queue_holds(node)) {
			queue_remove(&queue, node);
			count--;
		} else {
			node->key = random_below(16) - 8;
			inserted_at[node - nodes] = step;
			queue_insert(&queue, node);
			count++;
		}

		int seen = 0;

		for (node = queue.first; node; node = queue_next(&queue, node), seen++) {
			const struct queue_node *next = queue_next(&queue, node);

			CHECK(node->next->previous == node);
			CHECK(!next || (int64_t)node->key < (int64_t)next->key ||
			      (node->key == next->key && inserted_at[node - nodes] < inserted_at[next - nodes]));
		}
		CHECK_EQUAL(seen, count);
	}
}
