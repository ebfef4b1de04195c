/* Several CPUs. They are numbered from 0, which is the one that booted. */
#pragma once

#include "layout.h"
#include "traps.h"

struct [[gnu::packed]] tss {
	uint32_t reserved0;
	uint64_t rsp[3], reserved1, ist[7], reserved2;
	uint16_t reserved3, io_map_base;
};

enum cpu_state {
	CPU_STARTING,
	CPU_RUNNING,
	CPU_FINISHED,
};

/* Found from the stack pointer, so that tests are free to change the segment bases. The stack fills the rest. */
struct cpu {
	alignas(CPU_AREA_SIZE) uint8_t trap_stack[2048];
	struct tss tss;
	struct recovery recovery;
	uint32_t apic_id;
	void (*function)(void);
	_Atomic enum cpu_state state;
};

extern struct cpu cpus[MAX_CPUS];

static inline struct cpu *this_cpu(void)
{
	uint64_t stack;

	asm("mov %%rsp, %0" : "=r"(stack));
	return (struct cpu *)__builtin_align_down(stack, CPU_AREA_SIZE);
}

static inline unsigned cpu_index(void)
{
	return this_cpu() - cpus;
}

/* From the MADT. The first call also fills in each CPU's apic_id. */
unsigned cpu_count(void);
/* Resets a CPU by INIT, whatever it is doing, and returns once it runs the function. It halts afterwards. */
void cpu_start(unsigned index, void (*function)(void));
void cpu_join(unsigned index);
/* Runs the function on all CPUs at once, and waits for them. */
void on_all_cpus(void (*function)(void));
