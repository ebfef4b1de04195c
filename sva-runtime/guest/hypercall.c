#include "guest/hypercall.h"

#include <senka/hypercall.h>

#include "guest/instruction.h"

/* The first argument of the last hypercall that had one, until it is used. */
static THREAD_PRIVATE uint64_t first_argument;

static OUT_OF_LINE enum sva_exit_reason show_arguments(uint32_t count)
{
	static const uint8_t order[] = {RBX, RCX, RDX, RSI};
	uint64_t mask = size_mask(vcpu_in_64_bit_mode() ? 8 : 4);

	for (uint32_t i = 0; i < min(count, LENGTH(order)); i++)
		sva_exit.args[i] = vcpu.registers[order[i]] & mask;
	first_argument = vcpu.registers[RBX] & mask;
	return SVA_EXIT_HYPERCALL;
}

OUT_OF_LINE enum sva_exit_reason hypercall_exit(void)
{
	if (unlikely(vcpu_privilege()))
		return instruction_fault(EXCEPTION_UD);

	instruction_skip();

	uint32_t number = (uint32_t)vcpu.registers[RAX];

	sva_exit.address = number;
	vcpu.awaited = AWAITS_HYPERCALL;
	return SENKA_HYPERCALL_ARGUMENTS(number) ? show_arguments(SENKA_HYPERCALL_ARGUMENTS(number))
						 : SVA_EXIT_HYPERCALL;
}

bool hypercall_use_release(gpa_t address)
{
	if (vcpu.awaited != AWAITS_HYPERCALL || (uint32_t)vcpu.registers[RAX] != SENKA_HYPERCALL_RELEASE ||
	    address.raw != first_argument || address.raw % UNIT_SIZE)
		return false;
	first_argument = UINT64_MAX;
	return true;
}
