/* Finds the host's screen and its power switch, for sva-runtime/host/. */
#pragma once

#include "acpi.h"
#include "multiboot.h"

/* Once the global address space is there. */
void platform_map_screen(const struct framebuffer *framebuffer);
void platform_find_soft_off(const struct acpi *acpi);
