#include "guest.h"

enum {
	GATE_INTERRUPT = 0x8e,
	DESCRIPTOR_TSS = 0x89,
};

struct gate {
	uint16_t offset_low, selector;
	uint8_t ist, type;
	uint16_t offset_middle;
	uint64_t offset_high;
};

extern uint64_t gdt[], page_root[];
extern const char trap_stubs[256][TRAP_STUB_SIZE], ring3_return[];

[[noreturn]] void recovery_resume(struct recovery *recovery);
[[noreturn]] void ring3_enter(void (*function)(void));
void trap_dispatch(struct trap_frame *frame);

static struct gate idt[256];
static void (*handlers[256])(struct trap_frame *);

void trap_set_gate(uint8_t vector, const void *code, uint16_t selector, bool own_stack)
{
	uint64_t offset = (uint64_t)code;

	idt[vector] = (struct gate){offset, selector, own_stack, GATE_INTERRUPT, offset >> 16, offset >> 32};
}

void trap_handle(uint8_t vector, void (*handler)(struct trap_frame *))
{
	handlers[vector] = handler;
	trap_set_gate(vector, trap_stubs[vector], KERNEL_CS, false);
}

void traps_init(void)
{
	for (unsigned vector = 0; vector < COUNT(idt); vector++)
		trap_handle(vector, nullptr);
}

void traps_init_cpu(void)
{
	struct cpu *cpu = this_cpu();
	struct table_pointer pointer = {sizeof(idt) - 1, (uint64_t)idt};
	uint16_t selector = FIRST_TSS + 16 * cpu_index();
	uint64_t base = (uint64_t)&cpu->tss;

	cpu->tss.rsp[0] = cpu->tss.ist[0] = (uint64_t)(cpu->trap_stack + sizeof(cpu->trap_stack));
	cpu->tss.io_map_base = sizeof(cpu->tss);
	gdt[selector / 8] =
		(sizeof(cpu->tss) - 1) | (base & 0xffffff) << 16 | (uint64_t)DESCRIPTOR_TSS << 40 | base >> 24 << 56;
	asm volatile("lidt %0; ltr %1" : : "m"(pointer), "r"(selector) : "memory");
}

struct recovery *this_recovery(void)
{
	return &this_cpu()->recovery;
}

void trap_dispatch(struct trap_frame *frame)
{
	struct recovery *recovery = this_recovery();

	if (handlers[frame->vector]) {
		handlers[frame->vector](frame);
	} else if (recovery->armed && frame->vector < FIRST_INTERRUPT) {
		recovery->armed = false;
		recovery->fault = *frame;
		recovery_resume(recovery);
	} else {
		fatal("vector %lu on CPU %u at %#lx, error code %#lx, CR2 %#lx", frame->vector, cpu_index(), frame->rip,
		      frame->error_code, READ_REGISTER(cr2));
	}
}

static void open_memory_to_ring3(bool open)
{
	page_root[0] = (page_root[0] & ~PTE_USER) | (open ? PTE_USER : 0);
	WRITE_REGISTER(cr3, page_root);
}

int attempt_in_ring3(void (*function)(void))
{
	open_memory_to_ring3(true);

	int vector = ATTEMPT(ring3_enter(function));

	open_memory_to_ring3(false);
	return this_recovery()->fault.rip == (uint64_t)ring3_return ? NO_EXCEPTION : vector;
}
