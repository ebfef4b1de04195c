/*
 * The scheduler's structures, and the contract of queue.c for queues of at most two nodes, in either order. A harness
 * lists each queue with the nodes that can be in it, so that nothing is written through a pointer that is not constant.
 */
#pragma once

#include "locking.h"

/* Fewer than sva.h can be shrunk to, since it has a bitmap of whole words. */
#define SVA_MAX_CPUS 3

/* A run queue's shares lie apart, so that a write to any one is not a write to any byte of it. Only the layout differs.
 */
#define shares   \
	*shares; \
	char unused
#include "sched/runqueue.h"
#undef shares

enum {
	CANDIDATES = 3
};

struct queue_model {
	struct queue *queue;
	struct queue_node *nodes[CANDIDATES]; /* the last ones may be null */
};

struct members {
	bool in[CANDIDATES];
};

static inline void fill_queue(const struct queue_model *model, struct members members)
{
	struct queue_node *low = nullptr, *high = nullptr;

	check(!members.in[0] || !members.in[1] || !members.in[2], "a queue is no longer than the model allows");
	for (uint32_t index = 0; index < CANDIDATES; index++) {
		if (members.in[index]) {
			high = model->nodes[index];
			low = low ? low : high;
		}
	}
	for (uint32_t index = 0; index < CANDIDATES; index++) {
		struct queue_node *node = model->nodes[index], *other = node == low ? high : low;

		if (node)
			node->next = members.in[index] ? other : nullptr;
	}
	model->queue->first = either() ? low : high;
}

/* False if `model` is not the one for this queue and node. */
static inline bool change_queue(const struct queue_model *model, const struct queue *queue,
				const struct queue_node *node, bool insert)
{
	struct members members = {};
	bool known = false;

	if (queue != model->queue)
		return false;
	for (uint32_t index = 0; index < CANDIDATES; index++) {
		if (!model->nodes[index])
			continue;
		members.in[index] = queue_holds(model->nodes[index]);
		if (node == model->nodes[index]) {
			check(members.in[index] != insert,
			      "a node goes in only while it is out, and out only while in");
			members.in[index] = insert;
			known = true;
		}
	}
	fill_queue(model, members);
	return known;
}

#define QUEUE_CONTRACT(models)                                                                   \
	static void change_some_queue(struct queue *queue, struct queue_node *node, bool insert) \
	{                                                                                        \
		bool known = false;                                                              \
		for (size_t index = 0; index < sizeof(models) / sizeof((models)[0]); index++)    \
			known |= change_queue(&(models)[index], queue, node, insert);            \
		if (!known)                                                                      \
			forbid("a node goes only into its own queue");                           \
	}                                                                                        \
	void queue_insert(struct queue *queue, struct queue_node *node)                          \
	{                                                                                        \
		change_some_queue(queue, node, true);                                            \
	}                                                                                        \
	void queue_remove(struct queue *queue, struct queue_node *node)                          \
	{                                                                                        \
		change_some_queue(queue, node, false);                                           \
	}
