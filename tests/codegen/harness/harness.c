/* Runs a core object as a Linux program, with the window and the two stacks laid out as the runtime lays them out. */
#include "harness.h"

#include <asm/unistd.h>
#include <linux/mman.h>

#define STACK_SIZE        0x10000
#define DATA_STACK_END    0x70000000
#define CONTROL_STACK_END (0x200000000 + DATA_STACK_END)

enum {
	HARNESS_FAILED = 99
};

[[noreturn]] void start(void);

static long system_call(long number, long a, long b, long c, long d)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = -1;
	register long r9 __asm__("r9") = 0;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

static void map(long address, long size)
{
	long flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;

	if (system_call(__NR_mmap, address, size, PROT_READ | PROT_WRITE, flags) != address)
		sva_exit(HARNESS_FAILED);
}

void sva_exit(int status)
{
	system_call(__NR_exit, status, 0, 0, 0);
	__builtin_trap();
}

uint64_t sva_input(void)
{
	uint64_t value = 0;

	if (system_call(__NR_read, 0, (long)&value, sizeof(value), 0) != sizeof(value))
		sva_exit(HARNESS_FAILED);
	return value;
}

void sva_output(uint64_t value)
{
	if (system_call(__NR_write, 1, (long)&value, sizeof(value), 0) != sizeof(value))
		sva_exit(HARNESS_FAILED);
}

uint64_t sva_protected_word(void)
{
	return *(volatile uint64_t *)PROTECTED_WORD;
}

uint64_t sva_opaque(uint64_t value)
{
	return value;
}

__attribute__((preserve_none)) uint64_t sva_clobbering_add(uint64_t left, uint64_t right)
{
	__asm__ volatile(".irp name, rbx, r12, r13, r14, r15; mov $-1, %%\\name; .endr"
			 :
			 :
			 : "rbx", "r12", "r13", "r14", "r15");
	return left + right;
}

void start(void)
{
	map(DATA_STACK_END - STACK_SIZE, STACK_SIZE);
	map(CONTROL_STACK_END - STACK_SIZE, STACK_SIZE);
	map(PROTECTED_WORD, sizeof(uint64_t));

	/* Plain code keeps everything on one stack, in the window. */
	uint64_t stack = HARDENED ? CONTROL_STACK_END : DATA_STACK_END;
	__asm__ volatile("mov %0, %%rsp; call core_main; xor %%edi, %%edi; call sva_exit" : : "r"(stack) : "memory");
	__builtin_unreachable();
}
