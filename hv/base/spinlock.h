/* The core runs with interrupts off and never switches threads under a lock, so a holder always makes progress. */
#pragma once

#include <stdatomic.h>

/* Lock order: a device's interrupts, its domain's chipset, one run queue. The unit pool's lock nests with none. */
struct spinlock {
	atomic_bool held;
};

static inline void spin_lock(struct spinlock *lock)
{
	while (__builtin_expect(atomic_exchange_explicit(&lock->held, true, memory_order_acquire), false))
		while (atomic_load_explicit(&lock->held, memory_order_relaxed))
			__builtin_ia32_pause();
}

static inline void spin_unlock(struct spinlock *lock)
{
	atomic_store_explicit(&lock->held, false, memory_order_release);
}
