/*
 * The balloon (virtio 1.2, section 5.5), for its free-page reporting. It never asks to be inflated: those requests only
 * name pages, and so would not let the core take them.
 */
#pragma once

#include "virtio/device.h"

void balloon_serve(struct virtio_device *device, uint32_t events);
void balloon_reset(void);
void balloon_carry(struct piece *piece);
