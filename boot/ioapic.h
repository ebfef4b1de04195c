/* Brings the interrupts of the host's ISA devices to the boot CPU. */
#pragma once

#include "acpi.h"

/* Edge-triggered. False if no I/O APIC can. */
bool ioapic_route(const struct acpi *acpi, uint32_t isa_irq, uint32_t vector);
