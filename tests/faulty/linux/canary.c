/*
 * Process 1 of a Linux guest. It fills memory and registers with a canary, makes exits while it holds them, and stops
 * at a checkpoint. Then it hands the canary to the core, and stops again.
 */
#include <err.h>
#include <stdlib.h>
#include <sys/io.h>
#include <unistd.h>

#include "../protocol.h"

enum {
	UNASSIGNED_PORT = 0x1230,
	WORDS = 1 << 19,
	ROUNDS = 10,
};

static volatile uint64_t memory[WORDS];

/* Exits by CPUID, a port read, and a write to the port. Of the operands, only DX and AL are not the canary's. */
static void exit_holding(uint64_t secret, uint16_t port)
{
	asm volatile(
		".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15; movq %[secret], %%xmm\\n; .endr;"
		".irp r, rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15; movq %%xmm0, %%\\r; .endr;"
		"cpuid;"
		".irp r, rax, rbx, rcx, rdx; movq %%xmm0, %%\\r; .endr;"
		"mov %[port], %%dx; in %%dx, %%al; out %%al, %%dx"
		:
		: [secret] "m"(secret), [port] "m"(port)
		: "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
		  "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
		  "xmm12", "xmm13", "xmm14", "xmm15");
}

int main(void)
{
	/* Not a constant, or the loader's leftover copies of this program would hold it. */
	static volatile uint32_t prefix = CANARY_PREFIX;
	const uint32_t canary = prefix << 8 | 1;
	const uint64_t secret = (uint64_t)canary << 32 | canary;

	if (ioperm(UNASSIGNED_PORT, 4, true) || ioperm(FAULTY_CHECKPOINT_PORT, 1, true))
		err(EXIT_FAILURE, "ioperm");
	for (size_t i = 0; i < WORDS; i++)
		memory[i] = secret;
	for (int round = 0; round < ROUNDS; round++) {
		exit_holding(secret, UNASSIGNED_PORT);
		usleep(100);
	}
	exit_holding(secret, FAULTY_CHECKPOINT_PORT);
	outl(canary, UNASSIGNED_PORT);
	exit_holding(secret, FAULTY_CHECKPOINT_PORT);
	return pause();
}
