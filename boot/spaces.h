/* The memory that boot takes for the runtime, and the address spaces that it builds there. */
#pragma once

#include "firmware.h"
#include "threads/thread.h"

/*
 * The 4 KiB frames of page tables, stacks and VMCSes. Boot takes all that the runtime will ever need, in whole units
 * that then stay reserved, so no intrinsic allocates and no guest can exhaust the pool.
 */

/* Finds the free units. */
void pool_init(const struct memory_map *map);
/* Zeroed, and below BOOT_MAPPED_LIMIT. */
void *pool_take_page(void);
/* Ends allocation: the units that are left become free frames. */
void pool_close(void);

/* Builds four-level tables from the pool. EPT has the same shape, and other flags. */

enum table_level {
	LEVEL_PAGE = 12,
	LEVEL_DIRECTORY = 21,
	LEVEL_POINTER = 30,
	LEVEL_ROOT = 39
};

enum : uint64_t {
	MAP_TABLE = PTE_PRESENT | PTE_WRITABLE | PTE_ACCESSED | PTE_DIRTY,
	MAP_CODE = PTE_PRESENT | PTE_ACCESSED,
	MAP_CONSTANT = MAP_CODE | PTE_NO_EXECUTE,
	MAP_DATA = MAP_TABLE | PTE_NO_EXECUTE,
};

/* Makes the tables above that entry, linked with `link_flags`. */
uint64_t *tables_entry_with(uint64_t *root, uint64_t address, enum table_level level, uint64_t link_flags);

static inline uint64_t *tables_entry(uint64_t *root, uint64_t address, enum table_level level)
{
	return tables_entry_with(root, address, level, MAP_TABLE);
}

void tables_map(uint64_t *root, const void *start, const void *end, uint64_t physical, uint64_t flags);
/* Maps new, zeroed data pages wherever the range has none. */
void tables_populate(uint64_t *root, uint64_t start, uint64_t end);
/* Gives `root` the same subtree that `from` has at this address. */
void tables_share(uint64_t *root, uint64_t *from, uint64_t address, enum table_level level);

/* Builds the address spaces that layout.h describes. What a thread may reach is decided here, once. */

/* What every thread maps. Boot's own tables take over the runtime's part, with its permissions. */
void spaces_build_global(uint64_t apic_page);
extern uint64_t *global_space;
/* What the threads of a domain share, and its EPT. */
uint64_t *spaces_build_domain(struct domain *domain);
/* Maps a device's registers for the runtime, in every thread, and returns their address. */
uintptr_t spaces_map_registers(uint64_t physical, uint64_t size);
/* Its page, of zeros. */
struct device *spaces_add_device(uint64_t *space, struct domain *domain, uint32_t slot);
/* The domains' threads come after this. `bundle` is its physical address. */
void spaces_add_region(uint64_t *const *domain_spaces, const struct bundle_region *region, uint64_t bundle);
void spaces_add_machine_key(uint64_t *control_space, const struct bundle *bundle);
/* `domain_space` is null for an idle thread. */
struct thread *spaces_add_thread(uint64_t *domain_space, uint32_t domain, int32_t vcpu_index);

/* Loads the monitor at a random page of its area, in these tables. Once the TSC is measured and the CPU probed. */
void monitor_load(uint64_t *space);
