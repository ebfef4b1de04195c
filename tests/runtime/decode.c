/* Examples, encoded by the assembler. tests/fuzz/decoder.c compares all else with another decoder. */
#include "guest/decode.h"

#include <string.h>

#include "check.h"

enum {
	R9 = 9,
	R12 = 12,
	R13 = 13
};

static struct instruction decoded;

static bool decode_exactly(enum code_size code, const uint8_t *start, const uint8_t *end)
{
	uint8_t bytes[DECODE_BUFFER] = {};

	memcpy(bytes, start, end - start);
	if (!decode(bytes, code, &decoded))
		return false;
	CHECK_EQUAL(decoded.length, end - start);
	return true;
}

#define DECODES(bits, text)                                                                       \
	({                                                                                        \
		const uint8_t *start, *end;                                                       \
		asm(".pushsection .rodata; .code" #bits "; 1: " text "; 2: .code64; .popsection;" \
		    "lea 1b(%%rip), %0; lea 2b(%%rip), %1"                                        \
		    : "=r"(start), "=r"(end));                                                    \
		decode_exactly(CODE_##bits, start, end);                                          \
	})

static bool moves(enum operation operation, uint8_t size, uint8_t reg, bool to_register)
{
	return decoded.operation == operation && decoded.size == size && decoded.reg == reg &&
	       decoded.to_register == to_register;
}

static bool addresses(uint8_t segment, uint8_t base, uint8_t index, int64_t displacement)
{
	return decoded.memory.segment == segment && decoded.memory.base == base && decoded.memory.index == index &&
	       decoded.memory.displacement == (uint64_t)displacement;
}

TEST(decode_registers_and_sizes)
{
	CHECK(DECODES(64, "mov (%%rax), %%r9") && moves(OP_MOV, 8, R9, true));
	CHECK(DECODES(64, "mov %%cx, (%%rax)") && moves(OP_MOV, 2, RCX, false));
	CHECK(DECODES(64, "mov %%dh, (%%rax)") && moves(OP_MOV, 1, RDX, false) && decoded.high_byte);
	CHECK(DECODES(64, "mov %%sil, (%%rax)") && moves(OP_MOV, 1, RSI, false) && !decoded.high_byte);
	CHECK(DECODES(64, "movzbl (%%rax), %%esi") && moves(OP_MOV, 1, RSI, true) && decoded.register_size == 4);
	CHECK(DECODES(64, "movslq (%%rax), %%rbx") && moves(OP_MOVSX, 4, RBX, true) && decoded.register_size == 8);
	CHECK(DECODES(64, "lock xchg %%edi, (%%rax)") && moves(OP_XCHG, 4, RDI, false));
	CHECK(DECODES(32, "sbb (%%eax), %%bx") && moves(OP_SBB, 2, RBX, true));
	CHECK(DECODES(16, "test %%ebx, (%%eax)") && moves(OP_TEST, 4, RBX, false));
}

TEST(decode_immediates)
{
	CHECK(DECODES(64, "movq $-2, (%%rax)") && moves(OP_MOV, 8, NO_REGISTER, false) && decoded.immediate == -2ULL);
	CHECK(DECODES(64, "andl $-16, (%%rax)") && decoded.operation == OP_AND && decoded.immediate == -16ULL);
	CHECK(DECODES(64, "cmpw $0x1234, (%%rax)") && decoded.operation == OP_CMP && decoded.immediate == 0x1234);
	CHECK(DECODES(64, "btl $12, (%%rax)") && moves(OP_BT, 4, NO_REGISTER, false) && decoded.immediate == 12);
	CHECK(DECODES(64, "negb (%%rax)") && moves(OP_NEG, 1, NO_REGISTER, false));
}

TEST(decode_addresses)
{
	CHECK(DECODES(64, "incl -8(%%rbp,%%r12,4)") && addresses(SS, RBP, R12, -8) && decoded.memory.scale == 2);
	CHECK(DECODES(64, "incl (%%r13)") && addresses(DS, R13, NO_REGISTER, 0));
	CHECK(DECODES(64, "incl 0x1000(%%rip)") && addresses(DS, NEXT_RIP, NO_REGISTER, 0x1000));
	CHECK(DECODES(64, "incl %%gs:0x10") && addresses(GS, NO_REGISTER, NO_REGISTER, 0x10));
	CHECK(DECODES(64, "movabs 0xfee00030, %%eax") && addresses(DS, NO_REGISTER, NO_REGISTER, 0xfee00030));
	CHECK(DECODES(32, "incl %%es:0x10") && addresses(ES, NO_REGISTER, NO_REGISTER, 0x10));
}

TEST(decode_refusals)
{
	CHECK(!DECODES(64, "mov %%eax, %%ebx"));
	CHECK(!DECODES(64, "rep movsb"));
	CHECK(!DECODES(64, "movaps %%xmm0, (%%rax)"));
	CHECK(!DECODES(64, "bt %%eax, (%%rax)"));
	CHECK(!DECODES(64, "call *(%%rax)"));
	CHECK(!DECODES(32, "arpl %%ax, (%%eax)"));
	CHECK(!DECODES(16, "mov (%%bx), %%ax"));
	CHECK(DECODES(64, ".fill 13, 1, 0x3e; incl (%%rax)"));
	CHECK(!DECODES(64, ".fill 14, 1, 0x3e; incl (%%rax)"));
	CHECK(!DECODES(64, ".fill 32, 1, 0x66"));
}
