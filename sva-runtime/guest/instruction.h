/* The two ways in which an instruction that exited can end: it retires, or it faults. */
#pragma once

#include "guest/vcpu.h"

void instruction_end_shadow_and_trap(void);

/* A length of 0 ends one iteration of a repeated instruction. */
static inline void instruction_retire(uint64_t length)
{
	vmwrite(GUEST_RIP, vmread(GUEST_RIP) + length);
	if (unlikely(vmread(GUEST_INTERRUPTIBILITY) & BLOCKING_FOR_ONE_INSTRUCTION ||
		     vmread(GUEST_RFLAGS) & (RFLAGS_TF | RFLAGS_RF)))
		instruction_end_shadow_and_trap();
}

static inline void instruction_skip(void)
{
	instruction_retire(vmread(EXIT_INSTRUCTION_LENGTH));
}

/* Takes back instruction_skip(). */
void instruction_unskip(void);
/* Lets the guest run it again, without a second hit of a breakpoint on it. */
enum sva_exit_reason instruction_restart(void);
/* #UD, or #GP(0). */
enum sva_exit_reason instruction_fault(enum exception exception);
enum sva_exit_reason instruction_page_fault(uint64_t address, uint32_t error_code);
