/*
 * One physical core in any valid state: two sibling CPUs, of which the caller is on the first, and four threads of
 * three domains. Each thread is asleep, ready or running, and at home on either CPU.
 */
#pragma once

#include "queues.h"

SHRINK(CPU_WORDS, 1);

enum {
	SIBLINGS = 2,
	DOMAINS = 3,
	THREADS = 4,
};

struct thread threads[SVA_MAX_THREADS]; /* the idle ones */
struct thread *this_thread;
struct account accounts[SVA_MAX_DOMAINS];
struct sched_periods periods = {.slice = 1 << 22, .min_run = 1 << 18, .balance = 1 << 24, .rotation = 1 << 27};

/* A pointer to one of several objects is far cheaper to follow than one into an array. */
static struct cpu own_cpu, sibling;
static struct cpu *const siblings[SIBLINGS] = {&own_cpu, &sibling};
static struct thread controller, first_peer, second_peer, rival;
static struct thread *const workers[THREADS] = {&controller, &first_peer, &second_peer, &rival};
static const uint32_t domain_of[THREADS] = {SVA_CONTROL_DOMAIN, 1, 1, 2};
static struct share shares[DOMAINS];
static struct runqueue core = {.cpus = &own_cpu, .shares = shares};

static const struct queue_model queues[] = {
	{&shares[0].ready, {&controller.ready}},
	{&shares[1].ready, {&first_peer.ready, &second_peer.ready}},
	{&shares[2].ready, {&rival.ready}},
	{&core.waiting, {&shares[0].turn, &shares[1].turn, &shares[2].turn}},
};

static inline struct thread *worker_of(const struct queue_node *node)
{
	struct thread *found = nullptr;

	for (uint32_t index = 0; index < THREADS; index++)
		if (node == &workers[index]->ready)
			found = workers[index];
	check(found == CONTAINER_OF(node, struct thread, ready), "a ready node is a thread's");
	return found;
}

static inline struct queue_node *next_in(const struct queue *queue, const struct queue_node *node)
{
	struct queue_node *next = nullptr;
	bool known = false;

	for (uint32_t model = 0; model <= DOMAINS; model++) {
		for (uint32_t index = 0; index < CANDIDATES; index++) {
			const struct queue_node *candidate = queues[model].nodes[index];

			if (candidate && node == candidate && queue == queues[model].queue) {
				next = queue_next(queues[model].queue, candidate);
				known = queue_holds(candidate);
			}
		}
	}
	check(known, "a queue is walked from one of its own nodes");
	return next;
}

/* The same as the sources' own, by cases. */
#define ready_thread(node)      worker_of(node)
#define queue_next(queue, node) next_in(queue, node)

static inline bool is_running(const struct thread *thread)
{
	return own_cpu.current == thread || sibling.current == thread;
}

static inline bool is_awake(const struct thread *thread)
{
	return queue_holds(&thread->ready) || is_running(thread);
}

static inline uint32_t awake_in(uint32_t domain)
{
	uint8_t count = 0;

	for (uint32_t index = 0; index < THREADS; index++)
		if (domain_of[index] == domain)
			count += is_awake(workers[index]);
	return count;
}

/* A thread runs only at its home, and is not ready as well. Whoever has work, or must give way, has a time to look. */
static inline bool cpu_is_valid(const struct cpu *cpu)
{
	bool valid = cpu->slice_start < BIT(62) && cpu->due <= NEVER;
	bool wanted = cpu->current != idle_thread(cpu) && core.waiting.first;

	for (uint32_t index = 0; index < THREADS; index++) {
		const struct thread *thread = workers[index];

		valid &= implies(cpu->current == thread, thread->cpu == cpu && !queue_holds(&thread->ready));
		wanted |= queue_holds(&thread->ready) && thread->cpu == cpu && core.owner == &shares[domain_of[index]];
	}
	return valid && implies(wanted, cpu->due != NEVER);
}

/* A domain with awake threads owns the core or waits for it, and then the owner's turn has an end. */
static inline bool core_is_valid(void)
{
	bool valid = core.turn_start < BIT(62) && core.turn_end <= NEVER &&
		     implies(core.waiting.first, core.owner && core.turn_end != NEVER);

	for (uint32_t domain = 0; domain < DOMAINS; domain++) {
		const struct share *share = &shares[domain];

		valid &= share->awake == awake_in(domain) && implies(share->awake, share->domain == domain) &&
			 (core.owner == share) + queue_holds(&share->turn) == (share->awake != 0);
	}
	return valid && cpu_is_valid(&own_cpu) && cpu_is_valid(&sibling);
}

static inline struct thread *any_worker(void)
{
	return workers[any_below(THREADS)];
}

static inline void any_core(void)
{
	for (uint32_t id = 0; id < SIBLINGS; id++) {
		*siblings[id] = (struct cpu){.id = id, .runqueue = &core, .next_sibling = id ? nullptr : &sibling};
		siblings[id]->current = either() ? &threads[id] : any_worker();
		siblings[id]->about_to_look = either();
		havoc(siblings[id]->slice_start);
		havoc(siblings[id]->slice_end);
		havoc(siblings[id]->due);
		threads[id].domain = SVA_NO_DOMAIN;
		threads[id].cpu = siblings[id];
	}
	for (uint32_t index = 0; index < THREADS; index++) {
		workers[index]->id = SIBLINGS + 1 + index;
		workers[index]->domain = domain_of[index];
		workers[index]->cpu = either() ? &own_cpu : &sibling;
		havoc(workers[index]->arrived_at);
	}
	for (uint32_t domain = 0; domain < DOMAINS; domain++) {
		fill_queue(&queues[domain], (struct members){{either(), domain == 1 && either()}});
		havoc(shares[domain].turn.key);
		havoc(shares[domain].awake);
		havoc(shares[domain].domain);
		havoc(shares[domain].left_at);
		havoc(accounts[domain]);
	}

	bool first_waits = either(), second_waits = either();

	fill_queue(&queues[DOMAINS],
		   (struct members){{first_waits, second_waits, !(first_waits && second_waits) && either()}});
	core.owner = either() ? nullptr : &shares[any_below(DOMAINS)];
	havoc(core.virtual_now);
	havoc(core.charged_at);
	havoc(core.turn_start);
	havoc(core.turn_end);
	havoc(core.last_arrival);
	this_thread = &threads[0];
	assume(core_is_valid());
}
