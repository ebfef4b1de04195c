/* The block device, on a disk that the boot bundle holds (docs/disks.md). */
#pragma once

#include "virtio/device.h"

void block_reset(struct virtio_device *device);
void block_serve(struct virtio_device *device);
/* Without its overlay. */
void block_carry(struct virtio_device *device, struct piece *piece);
/* The domain is going down, and not just rebooting. May let other threads run. */
void block_power_off(struct virtio_device *device);
