/* The MMIO decoder must accept just the instructions that it promises to, and read them as Zydis does. */
#include <Zydis/Zydis.h>
#include <string.h>

#include "guest/decode.h"
#include "input.h"

struct reference {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	const ZydisDecodedOperand *memory;
	const ZydisDecodedOperand *other; /* or null */
	enum operation operation;
};

static const struct {
	enum code_size code;
	ZydisMachineMode machine;
	ZydisStackWidth stack;
} modes[] = {
	{CODE_64, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64},
	{CODE_32, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32},
	{CODE_16, ZYDIS_MACHINE_MODE_LEGACY_16, ZYDIS_STACK_WIDTH_16},
};

static const struct {
	ZydisMnemonic mnemonic;
	enum operation operation;
} promised[] = {
	{ZYDIS_MNEMONIC_ADD, OP_ADD},      {ZYDIS_MNEMONIC_OR, OP_OR},     {ZYDIS_MNEMONIC_ADC, OP_ADC},
	{ZYDIS_MNEMONIC_SBB, OP_SBB},      {ZYDIS_MNEMONIC_AND, OP_AND},   {ZYDIS_MNEMONIC_SUB, OP_SUB},
	{ZYDIS_MNEMONIC_XOR, OP_XOR},      {ZYDIS_MNEMONIC_CMP, OP_CMP},   {ZYDIS_MNEMONIC_TEST, OP_TEST},
	{ZYDIS_MNEMONIC_MOV, OP_MOV},      {ZYDIS_MNEMONIC_MOVZX, OP_MOV}, {ZYDIS_MNEMONIC_MOVSX, OP_MOVSX},
	{ZYDIS_MNEMONIC_MOVSXD, OP_MOVSX}, {ZYDIS_MNEMONIC_XCHG, OP_XCHG}, {ZYDIS_MNEMONIC_INC, OP_INC},
	{ZYDIS_MNEMONIC_DEC, OP_DEC},      {ZYDIS_MNEMONIC_NOT, OP_NOT},   {ZYDIS_MNEMONIC_NEG, OP_NEG},
	{ZYDIS_MNEMONIC_BT, OP_BT},
};

static bool is_general_register(const ZydisDecodedOperand *operand)
{
	ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);

	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && class >= ZYDIS_REGCLASS_GPR8 &&
	       class <= ZYDIS_REGCLASS_GPR64;
}

static bool is_promised(struct reference *reference)
{
	size_t row = 0;

	while (row < LENGTH(promised) && promised[row].mnemonic != reference->instruction.mnemonic)
		row++;
	if (row == LENGTH(promised) || reference->instruction.address_width == 16)
		return false;
	reference->operation = promised[row].operation;
	for (size_t i = 0; i < reference->instruction.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &reference->operands[i];

		*(operand->type == ZYDIS_OPERAND_TYPE_MEMORY ? &reference->memory : &reference->other) = operand;
	}
	if (!reference->memory)
		return false;
	if (!reference->other || reference->other->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return true;
	/* A bit offset in a register can reach beyond the operand. */
	return is_general_register(reference->other) && reference->operation != OP_BT;
}

static uint8_t number_of(ZydisRegister name)
{
	if (name == ZYDIS_REGISTER_NONE)
		return NO_REGISTER;
	if (name == ZYDIS_REGISTER_RIP || name == ZYDIS_REGISTER_EIP)
		return NEXT_RIP;
	return (uint8_t)(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) - ZYDIS_REGISTER_RAX);
}

/* Intel's manual has MOVSXD r16, r/m16, where Zydis reads 32 bits. */
static uint32_t memory_size(const struct reference *reference)
{
	if (reference->instruction.mnemonic == ZYDIS_MNEMONIC_MOVSXD && reference->instruction.operand_width == 16)
		return 2;
	return reference->memory->size / 8;
}

static void compare_memory(const struct memory_operand *ours, const struct reference *reference)
{
	const ZydisDecodedOperandMem *theirs = &reference->memory->mem;
	uint64_t address_mask = size_mask(reference->instruction.address_width / 8);
	/* Zydis 4.1 overlooks that a SIB byte names no base in mode 0, if both 0x67 and REX.B come before. */
	bool false_base = theirs->base == ZYDIS_REGISTER_R13D && reference->instruction.raw.modrm.mod == 0;
	int64_t displacement = false_base ? reference->instruction.raw.disp.value : theirs->disp.value;

	assert(ours->segment == theirs->segment - ZYDIS_REGISTER_ES);
	assert(ours->base == (false_base ? NO_REGISTER : number_of(theirs->base)));
	assert(ours->index == number_of(theirs->index));
	assert(ours->index == NO_REGISTER || 1 << ours->scale == theirs->scale);
	assert(((ours->displacement ^ (uint64_t)displacement) & address_mask) == 0);
}

static void compare(const struct instruction *ours, const struct reference *reference)
{
	const ZydisDecodedOperand *other = reference->other;

	assert(ours->length == reference->instruction.length);
	assert(ours->operation == reference->operation);
	assert(ours->size == memory_size(reference));
	assert(ours->to_register == (reference->memory != &reference->operands[0]));
	compare_memory(&ours->memory, reference);
	if (other && is_general_register(other)) {
		assert(ours->reg == number_of(other->reg.value));
		assert(ours->register_size == other->size / 8);
		assert(ours->high_byte ==
		       (other->reg.value >= ZYDIS_REGISTER_AH && other->reg.value <= ZYDIS_REGISTER_BH));
		return;
	}
	assert(ours->reg == NO_REGISTER && !ours->high_byte);
	if (other)
		assert(((ours->immediate ^ other->imm.value.u) &
			size_mask(ours->operation == OP_BT ? 1 : ours->size)) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = {data, size};
	size_t mode = take(&input, 1) % LENGTH(modes);
	uint8_t bytes[DECODE_BUFFER] = {};
	struct reference reference = {};
	struct instruction ours;
	ZydisDecoder decoder;

	memcpy(bytes, input.next, min(input.left, sizeof(bytes)));
	ZydisDecoderInit(&decoder, modes[mode].machine, modes[mode].stack);

	bool accepted = decode(bytes, modes[mode].code, &ours);
	ZyanStatus status =
		ZydisDecoderDecodeFull(&decoder, bytes, sizeof(bytes), &reference.instruction, reference.operands);

	/* The CPU raises #UD for a misplaced LOCK before it touches memory, so the decoder need not look for one. */
	if (status == ZYDIS_STATUS_ILLEGAL_LOCK)
		return 0;
	assert(accepted == (ZYAN_SUCCESS(status) && is_promised(&reference)));
	if (accepted)
		compare(&ours, &reference);
	return 0;
}
