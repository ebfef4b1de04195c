/* Sets up the host's 16550 and its interrupt, for the core to drive. */
#pragma once

#include "acpi.h"

void serial_init(uint16_t port, uint8_t divisor);
/* To the boot CPU. Where that cannot be done, or for line 0, the core is told to poll. */
void serial_route_interrupt(const struct acpi *acpi, uint32_t isa_irq);
