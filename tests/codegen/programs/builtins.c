/* The operations beyond plain C that the core may use. */
#include "harness.h"

#include <stdatomic.h>

static _Atomic uint64_t bits;

static NOINLINE bool test_and_set(unsigned bit)
{
	return atomic_fetch_or(&bits, UINT64_C(1) << bit) & (UINT64_C(1) << bit);
}

static NOINLINE bool test_and_clear(unsigned bit)
{
	return atomic_fetch_and(&bits, ~(UINT64_C(1) << bit)) & (UINT64_C(1) << bit);
}

static void check_atomics(void)
{
	uint64_t expected = 7;

	CHECK(!test_and_set(OPAQUE(40U)));
	CHECK(test_and_set(OPAQUE(40U)));
	CHECK(test_and_clear(OPAQUE(40U)));
	CHECK(!test_and_clear(OPAQUE(40U)));
	CHECK((atomic_fetch_or(&bits, 4) & 4) == 0);
	CHECK(atomic_fetch_add(&bits, 3) == 4);
	CHECK(atomic_compare_exchange_strong(&bits, &expected, 9));
	atomic_thread_fence(memory_order_seq_cst);
	atomic_signal_fence(memory_order_seq_cst);
	atomic_fetch_or(&bits, 0);
	CHECK(atomic_exchange(&bits, 0) == 9);
}

static void check_arithmetic(void)
{
	uint64_t value = sva_opaque(0x00f0000000000100);
	uint64_t product;

	CHECK(__builtin_ctzll(value) == 8);
	CHECK(__builtin_clzll(value) == 8);
	CHECK(__builtin_popcountll(value) == 5);
	CHECK(sva_opaque(__builtin_bswap64(value)) == 0x000100000000f000);
	CHECK(sva_opaque(__builtin_rotateleft64(value, 12)) == 0x10000f);
	CHECK(__builtin_mul_overflow(value, value, &product));
	CHECK((uint64_t)((unsigned __int128)value * sva_opaque(1 << 16) >> 64) == 0xf0);
}

static void check_clock(void)
{
	uint64_t before = __builtin_ia32_rdtsc();

	__builtin_ia32_pause();
	CHECK(before != 0 && __builtin_readcyclecounter() != before);
}

static NOINLINE void check_values_survive_preserve_none(void)
{
	uint64_t a = sva_opaque(1);
	uint64_t b = sva_opaque(20);
	uint64_t c = sva_opaque(300);

	CHECK(sva_clobbering_add(a, b) == 21);
	CHECK(sva_opaque(a) + sva_opaque(b) + sva_opaque(c) == 321);
}

void core_main(void)
{
	check_atomics();
	check_arithmetic();
	check_clock();
	check_values_survive_preserve_none();
}
