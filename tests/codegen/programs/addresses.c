/* Address arithmetic that narrowing to 32 bits could get wrong. */
#include "harness.h"

static uint64_t table[8] = {10, 11, 12, 13, 14, 15, 16, 17};

static NOINLINE void check_comparisons(void)
{
	uint64_t words[8];
	uint64_t *first = OPAQUE(&words[0]);

	CHECK(first == &words[0]);
	CHECK(first + 5 == &words[OPAQUE(5)]);
	CHECK(&words[8] - first == 8);
	CHECK(sva_opaque((uintptr_t)&words[3]) >> 32 == 0);
}

/* The compiler folds each sum into one LEA from RSP, although the result is no address in the window. */
static NOINLINE void check_integer_sums(void)
{
	uint64_t local = 0;
	uint64_t address = sva_opaque((uintptr_t)&local);
	uint64_t large = sva_opaque(UINT64_C(0x123400000000));

	CHECK(sva_opaque((uintptr_t)&local + large * 4) - UINT64_C(0x48d000000000) == address);
	CHECK(sva_opaque((uintptr_t)&local - 0x7f000000) + 0x7f000000 == address);
}

static NOINLINE void check_negative_indexes(void)
{
	uint64_t words[64];
	uint64_t *end = OPAQUE(&words[64]);
	uint64_t sum = 0;

	for (long i = OPAQUE(-64L); i != 0; i++)
		words[64 + i] = (uint64_t)-i;
	for (const uint64_t *word = words; word != end; word++)
		sum += *word;
	CHECK(sum == 64 * 65 / 2);
	CHECK(end[OPAQUE(-3L)] == 3);

	/* Base and index are each far outside the window; only their sum is inside. */
	long far = OPAQUE(1L << 40);
	CHECK(*(uint64_t *)(sva_opaque((uintptr_t)table - far * 8) + (OPAQUE(far) + 2) * 8) == 12);
	CHECK(table[OPAQUE(0x1000003L) - 0x1000000] == 13);
}

void core_main(void)
{
	check_comparisons();
	check_integer_sums();
	check_negative_indexes();
}
