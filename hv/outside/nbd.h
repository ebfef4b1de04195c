/*
 * The block device, on a disk that an NBD server holds. A request is answered only when the server has answered it, and
 * is kept until then, so that it can be sent again on a new connection.
 */
#pragma once

#include "virtio/device.h"

void nbd_reset(struct virtio_device *device);
void nbd_serve(struct virtio_device *device);
