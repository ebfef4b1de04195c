/* The guest's own page tables (SDM, "Paging"). */
#pragma once

#include "base.h"

enum paging_access {
	PAGING_PEEK, /* for what the CPU has just fetched: checks no rights and sets no flags */
	PAGING_READ,
	PAGING_WRITE,
};

enum paging_outcome {
	PAGING_MAPPED,
	PAGING_NOT_PRESENT,
	PAGING_FORBIDDEN,
	PAGING_RESERVED,
	PAGING_TABLE_ABSENT, /* no RAM is present at the entry that `address` then gives */
};

enum paging_outcome paging_translate(uint64_t linear, enum paging_access access, gpa_t *address);
