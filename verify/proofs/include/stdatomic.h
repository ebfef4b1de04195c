/*
 * Atomics for sequential proofs. A harness that wants another CPU to act before each access defines INTERFERE(address)
 * first.
 */
#pragma once

#define _Atomic

/* The runner turns PLACE_AT(&x) into (x), which CBMC reads by name and not byte by byte, and any other into *(x). */
#ifndef CBMC
#define PLACE_AT(address) (*(address))
#endif

#ifndef INTERFERE
#define INTERFERE(address) (void)0
#endif

typedef enum {
	memory_order_relaxed,
	memory_order_acquire,
	memory_order_release,
	memory_order_acq_rel,
	memory_order_seq_cst
} memory_order;

#define atomic_modify(address, new_value)         \
	({                                        \
		__typeof__(*(address)) old_value; \
		INTERFERE(address);               \
		old_value = PLACE_AT(address);    \
		PLACE_AT(address) = new_value;    \
		old_value;                        \
	})

#define atomic_load(address)                         (INTERFERE(address), PLACE_AT(address))
#define atomic_load_explicit(address, order)         atomic_load(address)
#define atomic_store(address, value)                 (void)atomic_modify(address, (value))
#define atomic_store_explicit(address, value, order) (void)(INTERFERE(address), PLACE_AT(address) = (value))
#define atomic_exchange(address, value)              atomic_modify(address, (value))
#define atomic_fetch_add(address, value)             atomic_modify(address, old_value + (value))
#define atomic_fetch_sub(address, value)             atomic_modify(address, old_value - (value))
#define atomic_fetch_or(address, value)              atomic_modify(address, old_value | (value))
#define atomic_fetch_and(address, value)             atomic_modify(address, old_value &(value))
#define atomic_signal_fence(order)                   (void)0
#define atomic_thread_fence(order)                   (void)0

#define atomic_compare_exchange_strong(address, expected, value)                                 \
	({                                                                                       \
		__typeof__(*(address)) wanted = *(expected);                                     \
		*(expected) = atomic_modify(address, old_value == wanted ? (value) : old_value); \
		*(expected) == wanted;                                                           \
	})
