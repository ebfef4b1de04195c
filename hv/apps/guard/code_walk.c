#include "apps/guard/code_walk.h"

#include "hypapp/hypapp.h"

enum : uint64_t {
	PTE_PRESENT = BIT(0),
	PTE_WRITABLE = BIT(1),
	PTE_USER = BIT(2),
	PTE_LARGE = BIT(7),
	PTE_NO_EXECUTE = BIT(63),
	PTE_ADDRESS = BIT(52) - BIT(12),
};

enum {
	TABLE_ENTRIES = 512,
	MOST_STEPS = 1 << 24, /* entries and pages; tables that refer to each other would never end */
};

struct code_walk code_walk_from(uint64_t cr3)
{
	return (struct code_walk){.path = {{cr3 & PTE_ADDRESS, PTE_WRITABLE | PTE_USER, 0}}};
}

bool code_walk_next(struct code_walk *walk, struct code_mapping *code)
{
	while (walk->steps++ < MOST_STEPS && !this_domain.state->ending) {
		uint32_t level = walk->level;
		uint64_t entry = 0;

		if (walk->path[level].next == TABLE_ENTRIES) {
			walk->is_complete = level == 0;
			if (walk->is_complete)
				break;
			walk->level--;
			continue;
		}
		hypapp_read_physical(walk->path[level].table + sizeof(entry) * walk->path[level].next++, &entry,
				     sizeof(entry));
		if (!(entry & PTE_PRESENT) || entry & PTE_NO_EXECUTE)
			continue;

		uint64_t rights = walk->path[level].rights & entry;

		if (level < WALK_LEVELS - 1 && !(entry & PTE_LARGE)) {
			walk->level++;
			walk->path[walk->level].table = entry & PTE_ADDRESS;
			walk->path[walk->level].rights = rights;
			walk->path[walk->level].next = 0;
			hypapp_yield();
		} else if (level > 0 && !(rights & PTE_USER)) {
			uint32_t pages = 1U << 9 * (WALK_LEVELS - 1 - level);
			uint64_t size = (uint64_t)pages * SVA_PAGE_SIZE;

			walk->steps += pages;
			*code = (struct code_mapping){entry & PTE_ADDRESS & -size, size, rights & PTE_WRITABLE};
			return true;
		}
	}
	return false;
}
