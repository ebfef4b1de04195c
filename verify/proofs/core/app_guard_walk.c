/* The guard's walk stays within its four levels on any page tables, and gives whole pages. */
SHRINK(TABLE_ENTRIES, 1);
SHRINK(MOST_STEPS, 5);
OPTION("--unwind 7");

#include "hypapp_world.h"

#include "apps/guard/code_walk.c"

void hypapp_yield(void)
{
}

PROOF(guard_walk)
{
	struct code_walk walk = code_walk_from(any(uint64_t));
	struct code_mapping code;

	any_hypapp_state(nullptr);
	if (code_walk_next(&walk, &code))
		check(code.size >= SVA_PAGE_SIZE && !(code.physical & (code.size - 1)), "a mapping is whole pages");
	check(walk.level < WALK_LEVELS, "it is within the tables");
}
