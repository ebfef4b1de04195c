/*
 * VMCALL from guest ring 0: the number in EAX, arguments in RBX, RCX, RDX and RSI, the result in RAX.
 * A number says how many arguments it has, and the core sees no other register. KVM's numbers have none.
 */
#pragma once

#define SENKA_HYPERCALL(index, arguments) (0x1000 | (arguments) << 8 | (index))
#define SENKA_HYPERCALL_ARGUMENTS(number) ((number) >> 8 & 7)

enum senka_hypercall {
	/* Returns 0. */
	SENKA_HYPERCALL_NOP = SENKA_HYPERCALL(0, 0),
	/* Lets another thread have this CPU. Returns 0. */
	SENKA_HYPERCALL_YIELD = SENKA_HYPERCALL(1, 0),
	/* Gives up the 2 MiB of RAM at an aligned guest-physical address, which then reads as zeros. Returns 0. */
	SENKA_HYPERCALL_RELEASE = SENKA_HYPERCALL(2, 1),
};

/* As KVM numbers them. */
enum senka_hypercall_error {
	SENKA_HYPERCALL_INVALID = -22,
	SENKA_HYPERCALL_UNKNOWN = -1000,
};
