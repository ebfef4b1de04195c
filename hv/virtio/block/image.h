/* Reads the sparse image of a disk that the boot bundle holds. */
#pragma once

#include "virtio/block/request.h"

/* Gives the request's chain from 1 to `size` of its next bytes. False if the device has stopped. */
[[nodiscard]] bool block_image_read(struct virtio_device *device, struct block_request *request,
				    const struct block_image *image, uint32_t size);
/* Whether none of these bytes is stored, so that all are zeros. */
bool block_image_has_hole(const struct block_image *image, uint64_t position, uint32_t size);
/* Copies bytes that lie in one block. */
void block_image_copy(const struct block_image *image, uint8_t *to, uint64_t position, uint32_t size);
