/* What the core runs on: the compiler's builtins, the clock and the runtime's variables. Each harness starts with it.
 */
#pragma once

SHRINK(SVA_MAX_CPUS, 64);
SHRINK(SVA_MAX_DOMAINS, 3);
SHRINK(SVA_MAX_THREADS, 8);
SHRINK(SVA_MAX_UNITS, 128);

#include <stdatomic.h> /* first, since it defines _Atomic away */

#include <senka/sva.h>

typedef bool atomic_bool;
#define atomic_exchange_explicit(address, value, order) atomic_exchange(address, value)

#ifdef CBMC
/* Padding only makes the formulas larger. */
#undef alignas
#define alignas(bytes)
#define __builtin_trap() (forbid("no require() fails"), assume(false))
#endif

#ifndef WHILE_SPINNING
#define WHILE_SPINNING (void)0
#endif
#define __builtin_ia32_pause() WHILE_SPINNING
#define __builtin_ia32_rdtsc() any_time()

#define TSC_HZ (1ULL << 31)

struct sva_system sva_system = {.tsc_hz = TSC_HZ};
struct sva_exit sva_exit;

/* Within 68 years of power-on. Two readings need not be in order, as they are not on two CPUs. */
static inline uint64_t any_time(void)
{
	return any(uint64_t) >> 2;
}

/* For a loop that takes a set's bits one by one. */
static inline uint64_t up_to_two_bits_of(uint64_t mask)
{
	uint64_t bits = any(uint64_t) & mask, rest = bits & (bits - 1);

	assume(!(rest & (rest - 1)));
	return bits;
}

/* For a function that never returns: a contract ends it with stop(), once it is back in a state that it began in. */
#define run_until_stopped(call) (either() ? (call) : (void)0)
#define stop()                  assume(false)

#define within(value, mask) (!((value) & ~(uint64_t)(mask)))
