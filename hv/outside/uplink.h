/* Under `senka run`, joins a network device to the host's network: each frame crosses a stream behind its length. */
#pragma once

#include "virtio/device.h"

/* After the device's own work. */
void uplink_serve(struct virtio_device *device);
