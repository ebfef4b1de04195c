/* What decode() promises, and the rest of the runtime relies on. */
#pragma once

#include "guest/decode.h"

static bool is_operand_size(uint32_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool only_stores(const struct instruction *instruction)
{
	return instruction->operation == OP_MOV && !instruction->to_register;
}

static bool is_well_formed(const struct instruction *instruction)
{
	const struct memory_operand *operand = &instruction->memory;
	bool has_register = instruction->to_register || instruction->operation == OP_XCHG;

	return instruction->operation <= OP_BT && instruction->length >= 1 &&
	       instruction->length <= LONGEST_INSTRUCTION && is_operand_size(instruction->size) &&
	       is_operand_size(instruction->register_size) && instruction->reg <= NO_REGISTER &&
	       implies(has_register, instruction->reg != NO_REGISTER) &&
	       implies(instruction->operation == OP_MOVSX, instruction->to_register) &&
	       implies(instruction->high_byte, instruction->reg <= RBX && instruction->register_size == 1) &&
	       operand->segment <= GS && operand->base <= NEXT_RIP && operand->index <= NO_REGISTER &&
	       operand->scale <= 3;
}
