/* What the core may see of an access outside RAM. */
#pragma once

#include "exit_model.h"

/* The instruction's register or immediate, as it was before the exit, at the size of the access. */
static uint64_t stored_operand(void)
{
	const struct instruction *instruction = &access.instruction;
	uint64_t whole =
		instruction->reg == NO_REGISTER ? instruction->immediate : before.guest.registers.of[instruction->reg];

	return low_bytes(instruction->high_byte ? whole >> 8 : whole, instruction->size);
}

/* The value that a read-modify-write stores is left to arithmetic.c, which shows that it depends on no other bits. */
static void expect_mmio(enum sva_exit_reason shown, bool stores_operand)
{
	uint64_t address = access.address.raw, size = access.instruction.size;

	if (shown == SVA_EXIT_DEVICE)
		return;
	if (shown == SVA_EXIT_MMIO_READ || shown == SVA_EXIT_MMIO_WRITE) {
		check(ranges_contain(my_domain.header.mmio, LAUNCH_MMIO_RANGES, address) || is_in_msix_table(address),
		      "the image gives the core this address, or it is in a real device's MSI-X table");
		expected.address = address;
		expected.size = size;
	} else {
		check((address & PTE_ADDRESS) == (apic_base & PTE_ADDRESS), "the guest's APIC is at this address");
		if (shown == SVA_EXIT_EOI)
			expect_end_of_interrupt();
		else
			expected.address = address % PAGE_SIZE / 16;
	}
	if (shown != SVA_EXIT_MMIO_WRITE && shown != SVA_EXIT_XAPIC_WRITE)
		return;
	expected.value = stores_operand ? stored_operand() : low_bytes(record->value, size);
	check(implies(shown == SVA_EXIT_XAPIC_WRITE && !core_scribbles, (uint32_t)ipi_command.icr == expected.value),
	      "the IPI is the guest's");
}
