/* A program for GDB to work on. It ends when GDB sets `debugged_goes_on` to 0, and checks that it has not been hurt. */
#include <case.h>

enum : uint64_t {
	OWN_BREAKPOINT = 0x12345678,
	BREAKPOINT_VECTOR = 3,
};

volatile uint32_t debugged_goes_on = 1;
volatile uint64_t debugged_rounds[2];
volatile uint64_t debugged_result;

/* Instructions that the CPU, the runtime and the core each complete. */
void debugged_steps(void);
asm(".globl debugged_steps\n"
    "debugged_steps: push %rbx; xor %eax, %eax; cpuid; in $0x21, %al; nop; pop %rbx; ret");

#define STOP(name)                            \
	[[gnu::noinline]] void name(void);    \
	void name(void)                       \
	{                                     \
		asm volatile("nop # " #name); \
	}

STOP(debugged_first)
STOP(debugged_second)
STOP(debugged_third)
STOP(debugged_fourth)
STOP(debugged_fifth)

[[gnu::noinline]] uint64_t debugged_identity(uint64_t value);
uint64_t debugged_identity(uint64_t value)
{
	asm volatile("" : "+r"(value));
	return value;
}

static void count_rounds(void)
{
	while (debugged_goes_on) {
		debugged_rounds[cpu_index()]++;
		spin_us(20);
	}
}

CASE(debugged, runs)
{
	WRITE_REGISTER(dr0, OWN_BREAKPOINT);
	debugged_steps();
	debugged_result = debugged_identity(1);
	debugged_first();
	CHECK_RAISES(BREAKPOINT_VECTOR, asm volatile("int3"));
	debugged_second();
	debugged_third();
	debugged_fourth();
	debugged_fifth();
	CHECK_EQUAL(READ_REGISTER(dr0), OWN_BREAKPOINT);
	cpu_start(1, count_rounds);
	report("counting");
	count_rounds();
	cpu_join(1);
	CHECK_EQUAL(READ_REGISTER(dr0), OWN_BREAKPOINT);
	report("result %lu", debugged_result);
}

/* The first POPF sets TF, and the second clears it. That one still traps, so the trap is pending while TF is clear. */
void debugged_flags(void);
extern const char debugged_trapped[];
asm(".globl debugged_flags, debugged_popf, debugged_trapped\n"
    "debugged_flags: pushfq; pushfq; orq $0x100, (%rsp)\n"
    "debugged_popf: popfq; popfq\n"
    "debugged_trapped: nop; nop; ret");

CASE(debugged_itself, takes_its_trap)
{
	CHECK_RAISES(EXCEPTION_DB, debugged_flags());
	CHECK_EQUAL(this_recovery()->fault.rip, debugged_trapped);
}
