/* The network device (virtio 1.2, 5.1). */
#pragma once

#include "virtio/device.h"

void net_reset(struct virtio_device *device);
void net_serve(struct virtio_device *device, uint32_t events);
void net_carry(struct virtio_device *device, struct piece *piece);
