#include "guest/decode.h"

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
	TWO_BYTE = 0x0f00,
	NO_SEGMENT = 0xff
};

struct decoder {
	const uint8_t *next;
	enum code_size code;
	uint32_t rex;
	uint32_t operand_size;
	uint32_t address_size;
	uint8_t segment;
};

static uint64_t take_signed(struct decoder *decoder, uint32_t size)
{
	uint64_t value;

	__builtin_memcpy(&value, decoder->next, sizeof(value));
	decoder->next += size;
	return sign_extend(value, size);
}

static bool take_legacy_prefix(struct decoder *decoder, uint8_t byte)
{
	switch (byte) {
	case 0x66:
		decoder->operand_size = decoder->code == CODE_16 ? 4 : 2;
		return true;
	case 0x67:
		decoder->address_size = decoder->code == CODE_32 ? 2 : 4;
		return true;
	case 0x26:
	case 0x2e:
	case 0x36:
	case 0x3e:
		if (decoder->code != CODE_64)
			decoder->segment = byte >> 3 & 3;
		return true;
	case 0x64:
	case 0x65:
		decoder->segment = byte == 0x64 ? FS : GS;
		return true;
	default:
		return byte == 0xf0 || byte == 0xf2 || byte == 0xf3; /* LOCK, and the hints of lock elision */
	}
}

static uint32_t take_opcode(struct decoder *decoder)
{
	uint8_t byte = *decoder->next++;

	for (int i = 1; i < LONGEST_INSTRUCTION; i++, byte = *decoder->next++) {
		if (decoder->code == CODE_64 && (byte & 0xf0) == 0x40)
			decoder->rex = byte;
		else if (take_legacy_prefix(decoder, byte))
			decoder->rex = 0; /* a REX counts only right before the opcode */
		else
			break;
	}
	if (decoder->rex & REX_W)
		decoder->operand_size = 8;
	return byte == 0x0f ? TWO_BYTE | *decoder->next++ : byte;
}

static uint8_t extend(const struct decoder *decoder, uint32_t field, uint32_t rex_bit)
{
	return (uint8_t)((field & 7) | (decoder->rex & rex_bit ? 8 : 0));
}

/* Takes ModR/M, SIB and displacement; fails if they name a register. */
static bool take_memory_operand(struct decoder *decoder, struct memory_operand *memory)
{
	uint8_t modrm = *decoder->next++, mode = modrm >> 6, base = modrm & 7;
	bool has_sib = base == RSP;

	if (has_sib) {
		uint8_t sib = *decoder->next++, index = extend(decoder, sib >> 3, REX_X);

		memory->index = index == RSP ? NO_REGISTER : index;
		memory->scale = sib >> 6;
		base = sib & 7;
	}
	if (mode == 0 && base == RBP)
		memory->base = decoder->code == CODE_64 && !has_sib ? NEXT_RIP : NO_REGISTER;
	else
		memory->base = extend(decoder, base, REX_B);
	if (mode || base == RBP)
		memory->displacement = take_signed(decoder, mode == 1 ? 1 : 4);
	return mode != 3;
}

enum source {
	FROM_REGISTER,
	FROM_NOTHING,
	FROM_BYTE,
	FROM_IMMEDIATE
};

struct form {
	enum operation operation;
	enum source source;
	bool to_register;
	bool known;
};

static struct form to_memory(enum operation operation, enum source source)
{
	return (struct form){operation, source, false, true};
}

static struct form with_register(enum operation operation, bool to_register)
{
	return (struct form){operation, FROM_REGISTER, to_register, true};
}

/* `group` is the ModR/M's middle field. Bit 0 of most opcodes chooses between a byte and the operand size. */
static struct form form_of(uint32_t opcode, uint32_t group)
{
	if ((opcode & ~3U) == 0x88 || (opcode & ~3U) == 0xa0)
		return with_register(OP_MOV, opcode < 0xa0 ? opcode & 2 : !(opcode & 2));
	if (opcode < 0x40 && !(opcode & 4))
		return with_register(opcode >> 3, opcode & 2);

	switch (opcode & ~1U) {
	case 0x80:
		return to_memory(group, FROM_IMMEDIATE);
	case 0x82:
		return to_memory(group, FROM_BYTE);
	case 0x84:
		return with_register(OP_TEST, false);
	case 0x86:
		return with_register(OP_XCHG, false);
	case 0xc6:
		return group == 0 ? to_memory(OP_MOV, FROM_IMMEDIATE) : (struct form){};
	case 0xf6:
		if (group < 2)
			return to_memory(OP_TEST, FROM_IMMEDIATE);
		return group < 4 ? to_memory(group == 2 ? OP_NOT : OP_NEG, FROM_NOTHING) : (struct form){};
	case 0xfe:
		return group < 2 ? to_memory(group == 0 ? OP_INC : OP_DEC, FROM_NOTHING) : (struct form){};
	case TWO_BYTE | 0xb6:
		return with_register(OP_MOV, true);
	case TWO_BYTE | 0xbe:
		return with_register(OP_MOVSX, true);
	default:
		if (opcode == 0x63)
			return with_register(OP_MOVSX, true);
		return opcode == (TWO_BYTE | 0xba) && group == 4 ? to_memory(OP_BT, FROM_BYTE) : (struct form){};
	}
}

static void set_sizes(const struct decoder *decoder, uint32_t opcode, struct instruction *out)
{
	out->size = out->register_size = (uint8_t)decoder->operand_size;
	if (opcode == 0x63)
		out->size = (uint8_t)min(out->size, 4);
	else if (opcode & TWO_BYTE && out->operation != OP_BT)
		out->size = opcode & 1 ? 2 : 1;
	else if (!(opcode & (TWO_BYTE | 1)))
		out->size = out->register_size = 1;
}

bool decode(const uint8_t bytes[DECODE_BUFFER], enum code_size code, struct instruction *out)
{
	struct decoder decoder = {bytes, code, 0, code == CODE_16 ? 2 : 4, code, NO_SEGMENT};
	uint32_t opcode = take_opcode(&decoder), middle = *decoder.next >> 3 & 7;
	struct form form = form_of(opcode, middle);

	/* 16-bit addresses cannot reach beyond RAM in real mode. 0x63 is ARPL outside 64-bit mode, and 0x82 is void in
	 * it. */
	if (!form.known || decoder.address_size == 2 || opcode == (code == CODE_64 ? 0x82 : 0x63))
		return false;

	*out = (struct instruction){
		.memory = {.base = NO_REGISTER, .index = NO_REGISTER},
		.operation = form.operation,
		.reg = form.source == FROM_REGISTER ? extend(&decoder, middle, REX_R) : NO_REGISTER,
		.to_register = form.to_register,
	};
	set_sizes(&decoder, opcode, out);
	if ((opcode & ~3U) == 0xa0) {
		out->reg = RAX;
		out->memory.displacement = take_signed(&decoder, decoder.address_size);
	} else if (!take_memory_operand(&decoder, &out->memory)) {
		return false;
	}
	if (decoder.segment == NO_SEGMENT)
		decoder.segment = out->memory.base == RSP || out->memory.base == RBP ? SS : DS;
	out->memory.segment = decoder.segment;

	if (form.source >= FROM_BYTE)
		out->immediate = take_signed(&decoder, form.source == FROM_BYTE ? 1 : (uint32_t)min(out->size, 4));
	if (out->register_size == 1 && !decoder.rex && out->reg >= RSP && out->reg <= RDI) {
		out->high_byte = true;
		out->reg -= RSP;
	}
	out->length = (uint8_t)(decoder.next - bytes);
	return out->length <= LONGEST_INSTRUCTION;
}
