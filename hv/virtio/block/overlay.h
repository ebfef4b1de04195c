/* An ephemeral disk: its image, under the blocks that the guest has written, which lie in scratch units. */
#pragma once

#include "virtio/block/request.h"

/* Each moves at most `size` of the request's next bytes, and perhaps none yet. False if the device has stopped. */
[[nodiscard]] bool block_overlay_read(struct virtio_device *device, struct block_request *request,
				      const struct block_settings *settings, uint32_t size);
[[nodiscard]] bool block_overlay_write(struct virtio_device *device, struct block_request *request,
				       const struct block_settings *settings, uint32_t size);
/* One written block. It may be saved while the guest runs: a write meanwhile marks its slot as changed again. */
void block_overlay_save(const struct block_overlay *overlay, struct piece *piece, uint32_t slot);
void block_overlay_load(const struct block_settings *settings, struct piece *piece);
/* Forgets all writes, and gives their memory back. May let other threads run. */
void block_overlay_discard(const struct block_overlay *overlay);
