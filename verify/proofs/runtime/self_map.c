/* The address arithmetic of the self-map, which the other proofs replace by arrays. */
#include "../../../sva-runtime/memory/self_map.h"

static uint64_t index_at(uint64_t address, uint32_t level)
{
	return address >> (12 + 9 * level) & 511;
}

/* Each pass through the self-map's entry takes the walk one level less deep. */
static bool names_entry(uintptr_t entry, uintptr_t address, uint32_t passes)
{
	bool holds = entry >> 47 == 0x1ffff && entry % PAGE_SIZE == 8 * index_at(address, passes - 1);

	for (uint32_t level = 0; level < 4; level++)
		holds &= index_at(entry, level) ==
			 (level + passes < 4 ? index_at(address, level + passes) : index_at(SELF_MAP_BASE, 3));
	return holds;
}

PROOF(self_map)
{
	uintptr_t address = any(uintptr_t);

	check(names_entry((uintptr_t)self_map_page_entry(address), address, 1),
	      "the page-table entry is the address's");
	check(names_entry((uintptr_t)self_map_directory_entry(address), address, 2), "so is the directory entry");
}
