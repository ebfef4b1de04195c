/* Operations whose first translation holds a privileged encoding, in each part of an instruction that can. */
#include <stdatomic.h>

#include "harness.h"

/* Exported, so that each keeps its arguments' registers. */
#define SHAPE __attribute__((used, noinline))

enum {
	WRMSR = 0x300f,
	VMRESUME = 0xc3010f,
	VMREAD_HIGH = 0x780f0000,
	BYTES = 0x10000,
};

static uint8_t bytes[BYTES];
static uint64_t word;

/* Computed apart from the code under test. */
static NOINLINE uint64_t hidden(uint64_t complement)
{
	return ~OPAQUE(complement);
}

#define EXPECT(value, constant) CHECK((value) == hidden(~(uint64_t)(constant)))

/* NOLINTBEGIN(bugprone-macro-parentheses): a type takes none */
#define IMMEDIATE_SHAPES(type, constant)                    \
	SHAPE static type load_##type(void)                 \
	{                                                   \
		return constant;                            \
	}                                                   \
	SHAPE static type times_##type(type value)          \
	{                                                   \
		return value * (constant);                  \
	}                                                   \
	SHAPE static void store_##type(volatile type *to)   \
	{                                                   \
		*to = constant;                             \
	}                                                   \
	SHAPE static void add_##type(_Atomic type *to)      \
	{                                                   \
		*to += constant;                            \
	}                                                   \
	SHAPE static bool is_below_##type(const type *from) \
	{                                                   \
		return *from < (constant);                  \
	}                                                   \
	static void check_##type(void)                      \
	{                                                   \
		volatile type on_stack = constant;          \
		_Atomic type sum = 0;                       \
		type plain = 0;                             \
                                                            \
		EXPECT(on_stack, constant);                 \
		EXPECT(OPAQUE (&load_##type)(), constant);  \
		EXPECT(times_##type(OPAQUE(1)), constant);  \
		store_##type(&plain);                       \
		EXPECT(plain, constant);                    \
		CHECK(!is_below_##type(&plain));            \
		plain--;                                    \
		CHECK(is_below_##type(&plain));             \
		add_##type(&sum);                           \
		EXPECT(sum, constant);                      \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

IMMEDIATE_SHAPES(uint16_t, WRMSR)
IMMEDIATE_SHAPES(uint32_t, VMREAD_HIGH + WRMSR)
IMMEDIATE_SHAPES(int64_t, -0x1000000 + VMRESUME)
IMMEDIATE_SHAPES(uint64_t, 0x220f320f200f790f)

SHAPE static void in_modrm(uint32_t *to)
{
	*to |= 0x20;
}

SHAPE static void in_locked_modrm(_Atomic uint32_t *to)
{
	*to |= 0x30;
}

/* One order or the other has the SIB byte 0x0f. */
SHAPE static void in_sib(uint8_t *first, uint64_t, uint64_t, uint64_t second)
{
	first[second + 0x20] = 1;
}

SHAPE static void in_other_sib(uint64_t first, uint64_t, uint64_t, uint8_t *second)
{
	second[first + 0x20]++;
}

SHAPE static void in_short_displacement(uint8_t *to)
{
	to[0xf] = 0x78;
}

SHAPE static void in_displacement(uint8_t *to, uint32_t value)
{
	to[WRMSR] = (uint8_t)(value >> 8);
}

SHAPE static void in_both(uint8_t *to)
{
	*(uint16_t *)(to + WRMSR) = WRMSR;
}

SHAPE static uint64_t in_sum(uint64_t left, uint64_t right)
{
	return left + 4 * right + WRMSR;
}

SHAPE static uint32_t across_instructions(uint32_t left, uint32_t right)
{
	return (left & 0xf000000) + right;
}

void core_main(void)
{
	uint8_t *start = OPAQUE(bytes);

	check_uint16_t();
	check_uint32_t();
	check_int64_t();
	check_uint64_t();

	in_modrm((uint32_t *)&word);
	EXPECT(word, 0x20);
	in_locked_modrm((_Atomic uint32_t *)&word);
	EXPECT(word, 0x30);
	in_sib(start, 0, 0, 1);
	in_other_sib(1, 0, 0, start);
	EXPECT(start[0x21], 2);
	in_short_displacement(start);
	EXPECT(start[0xf], 0x78);
	in_displacement(start, 0x500);
	EXPECT(start[hidden(~(uint64_t)WRMSR)], 5);
	in_both(start + 1);
	EXPECT(start[hidden(~(uint64_t)WRMSR) + 2], 0x30);
	EXPECT(in_sum(OPAQUE(1), OPAQUE(2)), WRMSR + 9);
	EXPECT(across_instructions(OPAQUE(UINT32_MAX), OPAQUE(1)), 0xf000001);
}
