/* Gives domains the host's devices that have only ports, and so need no IOMMU. */
#pragma once

#include "acpi.h"
#include "bundle_format.h"

/* After the domains are made. Each gets its I/O bitmaps, which never change again. */
void legacy_devices_assign(const struct bundle *bundle, const struct acpi *acpi);
