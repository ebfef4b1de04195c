/* Interrupts, exceptions and ring 3. */
#pragma once

#include "x86.h"

struct trap_frame {
	uint64_t r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax;
	uint64_t vector, error_code;
	uint64_t rip, cs, rflags, rsp, ss;
};

struct recovery {
	uint64_t registers[9];
	bool armed;
	struct trap_frame fault; /* the last one that ATTEMPT() caught */
};

void traps_init(void);
void traps_init_cpu(void);
/* For all CPUs. Null restores the default: an exception ends an ATTEMPT(), and anything else is fatal. */
void trap_handle(uint8_t vector, void (*handler)(struct trap_frame *));
/* Points a gate straight at code that returns by IRET. With `own_stack`, it switches to the CPU's trap stack. */
void trap_set_gate(uint8_t vector, const void *code, uint16_t selector, bool own_stack);

struct recovery *this_recovery(void);
[[gnu::returns_twice]] bool recovery_save(struct recovery *recovery);

/* Runs the statements, and gives the vector of the exception that stopped them, or NO_EXCEPTION. They do not nest. */
#define ATTEMPT(...)                                                  \
	({                                                            \
		int vector_ = NO_EXCEPTION;                           \
		if (recovery_save(this_recovery())) {                 \
			vector_ = (int)this_recovery()->fault.vector; \
		} else {                                              \
			this_recovery()->armed = true;                \
			__VA_ARGS__;                                  \
			this_recovery()->armed = false;               \
		}                                                     \
		vector_;                                              \
	})

/* Like ATTEMPT(), in ring 3 with interrupts off. All memory is open to it meanwhile. */
int attempt_in_ring3(void (*function)(void));
