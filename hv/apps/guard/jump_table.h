/*
 * Linux turns a static key on and off by rewriting its code, and does so in ordinary running. Its jump table lists each
 * such site with the one place that it may jump to. Addresses here are physical: the kernel lies in one piece.
 */
#pragma once

#include <stdint.h>

enum {
	LONGEST_SITE = 5
};

struct jump_site {
	uint64_t address;
	uint64_t target;
	uint32_t size; /* 2 or 5 */
};

/* Looks for the table behind the kernel's code, and write-protects it. Returns its number of entries. */
uint32_t jump_table_adopt(uint64_t code_end);
void jump_table_forget(void);
bool jump_table_is_in(uint64_t page);
/* The site that has a byte at this address. */
bool jump_table_find(uint64_t address, struct jump_site *site);
/* Whether these bytes are its NOP, its jump, or the INT3 behind which Linux goes from one to the other. */
bool jump_site_allows(const struct jump_site *site, const uint8_t bytes[LONGEST_SITE]);
