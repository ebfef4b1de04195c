/* Stands in for sched_wake() and sched_alert(), which sched.c proves for any thread, and notes who was named. */
#pragma once

#include "machine.h"

#include "sched/sched.h"

static uint64_t woken, alerted;

static inline uint64_t thread_bit(const struct thread *thread)
{
	uint64_t bit = 0;

	for (uint32_t id = 0; id < SVA_MAX_THREADS; id++)
		bit |= thread == &threads[id] ? BIT(id) : 0;
	check(bit != 0, "what is woken is a thread");
	return bit;
}

#define sched_wake(thread) (void)(woken |= thread_bit(thread))

void sched_alert(struct thread *thread)
{
	alerted |= thread_bit(thread);
}
