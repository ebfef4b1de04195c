/* Threads and the scheduler, as the rest of the core sees them. docs/scheduler.md explains the policy. */
#pragma once

#include "base/clock.h"
#include "base/queue.h"
#include "base/util.h"

#include <stdatomic.h>

enum thread_state {
	THREAD_ASLEEP, /* as every thread but the idle ones starts */
	THREAD_AWAKE,
	THREAD_WOKEN, /* awake, and its next sleep returns at once */
};

struct thread {
	alignas(64) _Atomic enum thread_state state;
	uint32_t id;
	uint32_t domain;
	struct cpu *_Atomic cpu; /* its home */
	struct queue_node ready; /* among its domain's threads that wait for this core */
	struct queue_node alarm; /* among its home's sleepers */
	uint64_t arrived_at;     /* at its home */

	/* Statistics. Each has one writer, the thread's home. */
	alignas(64) _Atomic uint64_t usage; /* see sched_cpu_ticks() */
	_Atomic uint64_t switches;
	_Atomic uint64_t exits;
};

extern struct thread threads[SVA_MAX_THREADS];
extern struct thread *this_thread;

static inline void count_event(_Atomic uint64_t *counter)
{
	atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + 1, memory_order_relaxed);
}

/* Whether a domain's `cpus` name a CPU that this machine has. */
bool sched_can_place(uint32_t domain);
/* Once, on CPU 0's idle thread, before any other call: gives each thread a home. */
void sched_init(void);
[[noreturn]] void sched_idle_main(void);

/*
 * Each call that may let other threads run also takes the host's events, and with them the caller's sched_arm() and
 * the kick of a sched_alert(). So afterwards the caller looks at all that it waits for.
 */

/* Until woken or until `deadline`. False if a wake-up had come already. */
bool sched_sleep(uint64_t deadline);
enum doze {
	DOZE_REFUSED, /* others want the CPU */
	DOZE_ENDED,   /* by the runtime; there is nothing to look at */
	DOZE_TOOK_EVENT,
};

/* For a halted vCPU: waits for the host's next event without leaving the thread. */
enum doze sched_doze(void);
/* Acts on a host event, and lets others run if it is their turn. */
void sched_handle(enum sva_event event);
/* The same for all pending events: a break in a long job. */
void sched_poll(void);
/* Lets another thread of this domain run, or else another domain. */
void sched_yield_cpu(void);
/* Lets another thread of this domain run, if one waits for this CPU. */
void sched_yield_to_peer(void);
bool sched_peer_waits(void);

/* Asks for a host event no later than `deadline`, while the caller keeps running. */
void sched_arm(uint64_t deadline);

void sched_make_ready(struct thread *thread);

/* Ends the thread's sleep, or its next one. What it is woken for must be stored first. */
static inline void sched_wake(struct thread *thread)
{
	if (thread->state != THREAD_WOKEN && atomic_exchange(&thread->state, THREAD_WOKEN) == THREAD_ASLEEP)
		sched_make_ready(thread);
}

/* Wakes another thread, and also gets it out of its guest or its doze. */
void sched_alert(struct thread *thread);

/* Counts `ticks` that another thread spent for `domain` against that domain's share. */
void sched_bill(uint32_t domain, uint64_t ticks);
uint64_t sched_cpu_ticks(const struct thread *thread);
