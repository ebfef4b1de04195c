#include "base/queue.h"

static void link_after(struct queue_node *previous, struct queue_node *node)
{
	node->previous = previous;
	node->next = previous->next;
	previous->next->previous = node;
	previous->next = node;
}

void queue_insert(struct queue *queue, struct queue_node *node)
{
	struct queue_node *front = queue->first;

	if (!front) {
		queue->first = node->next = node->previous = node;
		return;
	}

	struct queue_node *back = front->previous;

	if (key_before(node->key, front->key)) {
		queue->first = node;
	} else {
		for (; key_before(node->key, back->key); back = back->previous) {
			front = front->next;
			if (key_before(node->key, front->key)) {
				back = front->previous;
				break;
			}
		}
	}
	link_after(back, node);
}

void queue_remove(struct queue *queue, struct queue_node *node)
{
	if (queue->first == node)
		queue->first = queue_next(queue, node);
	node->previous->next = node->next;
	node->next->previous = node->previous;
	node->next = nullptr;
}
