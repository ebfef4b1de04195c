/* The virtio console (virtio 1.2, section 5.3), with one port. It shares the domain's console with the UART. */
#pragma once

#include "virtio/device.h"

void terminal_serve(struct virtio_device *device);
void terminal_reset(void);
void terminal_drop_input(void);
void terminal_carry(struct piece *piece);
