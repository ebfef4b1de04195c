/* Calls through pointers, and a switch that would otherwise become a jump table. */
#include "harness.h"

static NOINLINE uint64_t twice(uint64_t value)
{
	return 2 * value;
}

static NOINLINE uint64_t square(uint64_t value)
{
	return value * value;
}

static NOINLINE uint64_t only_called(uint64_t value)
{
	return sva_opaque(value) + 1;
}

static uint64_t (*const operations[])(uint64_t) = {twice, square};

static NOINLINE uint64_t choose(uint64_t choice, uint64_t value)
{
	switch (choice) {
	case 0:
		return twice(value);
	case 1:
		return square(value);
	case 2:
		return only_called(value);
	case 3:
		return value / sva_opaque(3);
	case 4:
		return value >> sva_opaque(1);
	case 5:
		return operations[value & 1](value);
	default:
		__builtin_unreachable();
	}
}

void core_main(void)
{
	static const uint64_t expected[] = {18, 81, 10, 3, 4, 81};

	for (uint64_t choice = 0; choice < 6; choice++)
		CHECK(choose(OPAQUE(choice), OPAQUE(9)) == expected[choice]);
}
