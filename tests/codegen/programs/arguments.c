/* Arguments in memory: the caller and the callee must look for them on the same stack. */
#include "harness.h"

#include <stdarg.h>

struct small {
	uint64_t words[3];
};

struct large {
	uint64_t words[100];
};

static NOINLINE uint64_t digits(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g,
				uint32_t h, uint8_t i, uint64_t j)
{
	return ((((((((a * 10 + b) * 10 + c) * 10 + d) * 10 + e) * 10 + f) * 10 + g) * 10 + h) * 10 + i) * 10 + j;
}

static NOINLINE struct small reversed(struct small from)
{
	return (struct small){{from.words[2], from.words[1], from.words[0]}};
}

static NOINLINE uint64_t spoil_copy(struct large copy, size_t index)
{
	uint64_t *word = OPAQUE(&copy.words[index]);

	*word += 1000;
	return *word + copy.words[99];
}

static NOINLINE uint64_t digits_from_list(int count, va_list list)
{
	uint64_t result = 0;

	while (count-- > 0)
		result = result * 10 + va_arg(list, unsigned);
	return result * 10 + va_arg(list, struct small).words[2];
}

static NOINLINE uint64_t variadic_digits(int count, ...)
{
	va_list list;
	va_list copy;

	va_start(list, count);
	va_copy(copy, list);
	uint64_t result = digits_from_list(count, list);
	CHECK(digits_from_list(count, copy) == result);
	va_end(copy);
	va_end(list);
	return result;
}

static NOINLINE void check_scalars(void)
{
	/* Through a pointer, so that the optimiser keeps every parameter. */
	CHECK(((typeof(&digits))sva_opaque((uintptr_t)digits))(1, 2, 3, 4, 5, 6, 7, 8, 9, 0) == 1234567890);
}

void core_main(void)
{
	static struct large large;
	struct small small = {{OPAQUE(1), OPAQUE(2), OPAQUE(3)}};

	check_scalars();
	CHECK(reversed(small).words[0] == 3);
	CHECK(variadic_digits(OPAQUE(8), 9U, 8U, 7U, 6U, 5U, 4U, 1U, 2U, small) == 987654123);

	for (size_t i = 0; i < 100; i++)
		large.words[i] = OPAQUE(i);
	CHECK(spoil_copy(large, OPAQUE(7)) == 1007 + 99);
	CHECK(large.words[OPAQUE(7)] == 7);
}
