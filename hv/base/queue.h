/*
 * An intrusive queue, sorted by key; equal keys keep their order. Insertion searches from both ends at once, so the
 * scheduler's usual cases, a sleeper near the front and a spent turn near the back, cost the same at any length.
 */
#pragma once

#include <stdint.h>

struct queue_node {
	uint64_t key;
	struct queue_node *next; /* a ring; null while in no queue */
	struct queue_node *previous;
};

struct queue {
	struct queue_node *first;
};

/* Keys may wrap around, as long as those in one queue lie within half the range. */
static inline bool key_before(uint64_t a, uint64_t b)
{
	return (int64_t)(a - b) < 0;
}

static inline bool queue_holds(const struct queue_node *node)
{
	return node->next;
}

static inline struct queue_node *queue_next(const struct queue *queue, const struct queue_node *node)
{
	return node->next == queue->first ? nullptr : node->next;
}

void queue_insert(struct queue *queue, struct queue_node *node);
void queue_remove(struct queue *queue, struct queue_node *node);
