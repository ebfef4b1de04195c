/* What Senka needs of a Multiboot 2 loader's information. */
#pragma once

#include "memory_map.h"

struct multiboot {
	struct sva_range information;
	struct sva_range module;
	struct memory_map memory_map;
	const void *rsdp;
};

struct multiboot multiboot_read(const void *information);
