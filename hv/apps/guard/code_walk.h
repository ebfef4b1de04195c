/* Lists what a guest's four levels of page tables let its kernel run (SDM, "4-Level Paging"). May let others run. */
#pragma once

#include <stdint.h>

enum {
	WALK_LEVELS = 4
};

struct code_mapping {
	uint64_t physical;
	uint64_t size;
	bool writable;
};

struct code_walk {
	struct {
		uint64_t table;
		uint64_t rights;
		uint32_t next;
	} path[WALK_LEVELS];
	uint32_t level;
	uint32_t steps;
	bool is_complete; /* it did not give up, as it does on tables that are too many */
};

struct code_walk code_walk_from(uint64_t cr3);
/* False at the end. */
bool code_walk_next(struct code_walk *walk, struct code_mapping *code);
