/* The rings of a split virtqueue (virtio 1.2, section 2.7). All of these want the lock of a running device. */
#pragma once

#include "devices/device.h"
#include "memory/frame.h"

/* Maps guest RAM, to the end of its page. Null if it cannot: then ring_failure() says why. */
void *ring_reach(struct device *device, uint64_t address, enum frame_access access);

static inline enum sva_status ring_failure(const struct device *device)
{
	return device->running ? SVA_UNBOUND : SVA_DENIED;
}

/* Finds the first chain that has not been opened. SVA_ABSENT if there is none. */
enum sva_status ring_peek(struct device *device, struct queue *queue, uint16_t *head);
/* Moves a cursor to the next descriptor, which its flags say there is. After a failure it can be tried again. */
enum sva_status ring_step(struct device *device, struct cursor *cursor);
enum sva_status ring_add_used(struct device *device, struct queue *queue, uint32_t head, uint32_t length);
/* Returns whether the guest wants an interrupt, or a failure. */
int32_t ring_publish(struct device *device, struct queue *queue);
