/*
 * The scheduler's own structures. A physical core works for one domain at a time, its owner, so sibling hyperthreads
 * share a run queue. Domains take turns by virtual time; within a turn each CPU rotates the owner's threads.
 */
#pragma once

#include "base/spinlock.h"
#include "sched/sched.h"

enum {
	CPU_WORDS = SVA_MAX_CPUS / 64
};

/* A domain's standing on one core. */
struct share {
	struct queue_node turn; /* keyed by virtual time: ticks used, over weight */
	struct queue ready;     /* its awake threads here that are not running */
	uint16_t awake;         /* with those that are */
	uint16_t domain;
	uint32_t left_at; /* the upper half of the time when `awake` last fell to 0 */
};

struct runqueue {
	alignas(64) struct spinlock lock; /* also over its shares, and its CPUs' `current`, slice and `due` */
	struct share *_Atomic owner;      /* null only if no thread is awake here */
	struct queue waiting;             /* the other shares with awake threads */
	uint64_t virtual_now;             /* the least virtual time of them all; never goes back */
	uint64_t charged_at;
	uint64_t turn_start;
	uint64_t turn_end;
	uint64_t last_arrival; /* of a thread from another CPU */
	struct cpu *cpus;
	struct share shares[SVA_MAX_DOMAINS];
};

struct cpu {
	alignas(64) uint32_t id;
	struct runqueue *runqueue;
	struct cpu *next_sibling;
	struct thread *_Atomic current;
	uint64_t slice_start;
	uint64_t slice_end;
	_Atomic uint64_t due; /* when it must choose again; NEVER while nothing waits for it */

	/* Only this CPU touches these. */
	struct queue sleepers;
	uint64_t armed;     /* what the host timer is set to */
	bool about_to_look; /* at `due`, so that lowering it needs no timer */
	uint64_t poll_at;
	uint64_t balance_at;
	uint32_t balance_cursor;
};

/* A domain across all cores. */
struct account {
	alignas(64) _Atomic uint32_t busy; /* threads that are awake and not dozing; its weight is spread over them */
	_Atomic uint64_t debt;             /* ticks billed to it and not yet charged */
};

struct sched_periods {
	uint64_t slice;
	uint64_t min_run;
	uint64_t wake_toll;
	uint64_t balance;
	uint64_t rotation;
};

extern struct cpu cpus[SVA_MAX_CPUS];
extern struct account accounts[SVA_MAX_DOMAINS];
extern struct sched_periods periods;

static inline struct cpu *this_cpu(void)
{
	return atomic_load_explicit(&this_thread->cpu, memory_order_relaxed);
}

static inline struct thread *idle_thread(const struct cpu *cpu)
{
	return &threads[cpu->id];
}

static inline struct thread *ready_thread(struct queue_node *node)
{
	return CONTAINER_OF(node, struct thread, ready);
}

static inline struct share *waiting_share(struct queue_node *node)
{
	return CONTAINER_OF(node, struct share, turn);
}

enum give_way {
	GIVE_WAY_IF_DUE,
	GIVE_WAY_TO_PEER,
	GIVE_WAY_TO_ANY,
	GIVE_WAY_TO_SLEEP,
};

/* runqueue.c; all with the run queue's lock held. */

/* Queues an awake thread at its home. */
void runqueue_add(struct thread *thread, uint64_t now);
/* Takes out a thread that is ready and not running. */
void runqueue_remove(struct thread *thread, uint64_t now);
/* Makes the thread that should run now this CPU's `current`, and returns it. */
struct thread *runqueue_choose(struct cpu *cpu, enum give_way way, uint64_t now);
/* Undoes a choice that the runtime refused: the idle thread is current, and due to choose again. */
void runqueue_put_back(struct cpu *cpu);
/* Makes a CPU choose again no later than `time`. */
void runqueue_hasten(struct cpu *cpu, uint64_t time);

/* balance.c */

void balance_set_idle(const struct cpu *cpu, bool idle);
/* An idle CPU, other than its home, that could run `thread` at once; or null. */
struct cpu *balance_find_idle(const struct thread *thread);
/* Gives threads that wait for this CPU to idle ones, and now and then to a less loaded one. */
void balance_push(struct cpu *cpu, uint64_t now);
void balance_place_all(void);
