/* The entropy device (virtio 1.2, section 5.4). The runtime draws the bytes, so the core neither sees nor picks them.
 */
#pragma once

#include "virtio/device.h"

void entropy_serve(struct virtio_device *device);
