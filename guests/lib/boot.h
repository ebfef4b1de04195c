/* What the loader said, whichever protocol it spoke. */
#pragma once

#include "x86.h"

struct range {
	uint64_t base;
	uint64_t size;
};

struct boot_info {
	bool by_multiboot;
	char command_line[1024];
	struct range ram[32];
	unsigned ram_count;
	struct range module; /* the first one, if any */
	uint64_t rsdp;       /* 0 if the loader does not tell */
};

extern struct boot_info boot_info;

/* The command line has words of the form NAME=VALUE. The result ends at a space, and is null if NAME is missing. */
const char *option(const char *name);
uint64_t option_number(const char *name, uint64_t fallback);
/* The whole 2 MiB pages between the program and the end of its range of RAM. The library never touches them. */
struct range spare_ram(void);
/* Extends the one-to-one mapping, which starts as the low 4 GiB, to an address below 512 GiB. */
void map_high_address(uint64_t address);
