/* A Multiboot 2 loader's information, and the memory map in it. */
#include <stdlib.h>
#include <string.h>

#include "input.h"
#include "made_up_firmware.h"
#include "multiboot.h"

enum {
	OLD_RSDP_SIZE = 20,
	RSDP_REVISION = 15
};

static bool lies_in(struct sva_range whole, const void *part, uint64_t size)
{
	return fits((uintptr_t)part - whole.base, size, whole.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < sizeof(uint32_t))
		return -1;

	/* Only the total size must be believed. */
	uint32_t *information = exact_copy(data, size);

	*information = (uint32_t)size;

	struct multiboot loader = multiboot_read(information);
	struct memory_map *map = &loader.memory_map;
	const uint8_t *rsdp = loader.rsdp;

	assert(loader.information.base == (uintptr_t)information && loader.information.size == size);
	assert(fits(loader.module.base, loader.module.size, BIT(32)));
	assert(!rsdp || lies_in(loader.information, rsdp, OLD_RSDP_SIZE));
	assert(!rsdp || rsdp[RSDP_REVISION] < 2 || lies_in(loader.information, rsdp, RSDP_SIZE));
	assert(!map->count || lies_in(loader.information, map->entries, (uint64_t)map->count * map->entry_size));
	map->taken[0] = loader.module;
	check_free_runs(map);
	free(information);
	return 0;
}
