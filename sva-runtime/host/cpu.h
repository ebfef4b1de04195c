/* The runtime's record of each logical CPU. */
#pragma once

#include "lock.h"

struct task_state {
	uint32_t unused_0[9];
	uint64_t interrupt_stacks[7];
	uint32_t unused_1[3];
} __attribute__((packed));

/* What sibling hyperthreads share. */
struct physical_core {
	struct lock lock;
	uint32_t domain;  /* the last one to run here */
	uint32_t tenants; /* siblings that are in it now */
	uint64_t tenancy; /* counts the changes of domain */
};

struct cpu {
	alignas(64) _Atomic uint32_t thread;
	uint32_t index;
	uint32_t apic_id;
	struct physical_core *core;
	uint64_t tenancy; /* for which this CPU has run its barriers */
	_Atomic uint64_t flush_wanted;
	_Atomic uint64_t flush_done;
	_Atomic uint64_t cached_domains[SVA_MAX_DOMAINS / 64]; /* whose translations it may hold */
	struct task_state task_state;
	/* Only for the frame that the CPU pushes: an NMI returns at once, and all else moves to the panic stack. */
	alignas(16) uint64_t nmi_stack[8];
	uint64_t fault_stack[8];
};

struct gate_descriptor {
	uint16_t offset_low;
	uint16_t selector;
	uint8_t interrupt_stack;
	uint8_t type;
	uint16_t offset_middle;
	uint64_t offset_high;
};

extern struct cpu cpus[SVA_MAX_CPUS];
extern uint32_t cpu_count;
/* Null, code, data and a spare, then a 16-byte TSS descriptor for each CPU. */
extern uint64_t host_gdt[4 + 2 * SVA_MAX_CPUS];
extern struct gate_descriptor host_idt[256];

static inline uint16_t cpu_task_selector(const struct cpu *cpu)
{
	return (uint16_t)(32 + 16 * cpu->index);
}
