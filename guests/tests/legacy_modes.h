/* Code that leaves long mode. */
#pragma once

#define REAL_MODE_CODE 0x9000

#ifndef __ASSEMBLER__
#include <stdint.h>

/* What a mode found by CPUID, RDMSR, MOV, MMIO and a port. */
struct mode_view {
	uint32_t vendor, efer, cr0, ioapic_version, scratch;
};

enum mode {
	MODE_COMPATIBILITY,
	MODE_UNPAGED,
	MODE_TWO_LEVEL,
	MODE_PAE,
	MODE_REAL,
	MODE_COUNT,
};

extern const char real_mode_code[], real_mode_code_end[];
extern uint32_t two_level_directory[1024];
extern uint64_t pae_pointers[4];

/*
 * Needs the page tables above filled in, and the real-mode code copied to REAL_MODE_CODE. In real mode it waits for
 * `halts` interrupts.
 */
void tour_modes(struct mode_view views[MODE_COUNT], unsigned halts);
/* Delivering #AC raises #AC again, and no instruction ever completes. */
[[noreturn]] void loop_on_alignment_check(void);
[[noreturn]] void switch_task(void);
#endif
