/* Who runs next on a core: weighted fair turns between domains, round robin within one. */
#include "sched/runqueue.h"

enum {
	VIRTUAL_PER_TICK = 256, /* at weight 1; keeps short runs at large weights exact enough */
	STALE_AFTER = 16,       /* times 2^32 ticks: long before virtual time could wrap past an absent share */
};

static uint64_t virtual_cost(const struct share *share, uint64_t ticks)
{
	uint64_t here = max(share->awake, 1);
	uint64_t everywhere = max(accounts[share->domain].busy, here);

	return ticks * VIRTUAL_PER_TICK * everywhere / (sva_system.domains[share->domain].weight * here);
}

static void charge_owner(struct runqueue *queue, uint64_t now)
{
	struct share *owner = queue->owner;
	uint64_t ticks = now > queue->charged_at ? now - queue->charged_at : 0;

	queue->charged_at += ticks;
	if (!owner)
		return;
	if (accounts[owner->domain].debt)
		ticks += atomic_exchange(&accounts[owner->domain].debt, 0);
	/* Only an owner that was alone runs for a second on end, and then the amount is of no account. */
	owner->turn.key += virtual_cost(owner, min(ticks, sva_system.tsc_hz));

	const struct queue_node *first = queue->waiting.first;
	uint64_t least = first && key_before(first->key, owner->turn.key) ? first->key : owner->turn.key;

	if (key_before(queue->virtual_now, least))
		queue->virtual_now = least;
}

/* Sleeping or yielding earns a domain at most half a slice of credit. */
static void limit_credit(struct share *share, uint64_t virtual_now)
{
	uint64_t floor = virtual_now - virtual_cost(share, periods.slice / 2);

	if (key_before(share->turn.key, floor))
		share->turn.key = floor;
}

static struct thread *first_ready(const struct share *share, const struct cpu *cpu)
{
	for (struct queue_node *node = share->ready.first; node; node = queue_next(&share->ready, node))
		if (ready_thread(node)->cpu == cpu)
			return ready_thread(node);
	return nullptr;
}

void runqueue_hasten(struct cpu *cpu, uint64_t time)
{
	if (time >= cpu->due)
		return;
	cpu->due = time;
	if (cpu != this_cpu())
		sva_cpu_kick(cpu->id);
	else if (!cpu->about_to_look)
		sched_arm(time);
}

static void end_turn_by(struct runqueue *queue, uint64_t time)
{
	queue->turn_end = min(queue->turn_end, time);
	for (struct cpu *cpu = queue->cpus; cpu; cpu = cpu->next_sibling)
		if (cpu->current != idle_thread(cpu))
			runqueue_hasten(cpu, time);
}

/* The control thread always goes first: the host's UART overruns if it waits for a whole slice. */
static void wait_for_turn(struct runqueue *queue, struct share *share)
{
	if (share->domain == SVA_CONTROL_DOMAIN) {
		const struct queue_node *first = queue->waiting.first;
		uint64_t owners = queue->owner->turn.key;

		share->turn.key = (first && key_before(first->key, owners) ? first->key : owners) - 1;
	}
	queue_insert(&queue->waiting, &share->turn);
}

static void start_turn(struct runqueue *queue, struct share *owner, uint64_t now)
{
	struct share *previous = queue->owner;

	queue->owner = owner;
	if (previous && previous != owner && previous->awake)
		wait_for_turn(queue, previous);

	bool control_waits = queue_holds(&queue->shares[SVA_CONTROL_DOMAIN].turn);

	queue->turn_start = now;
	queue->turn_end = queue->waiting.first ? now + (control_waits ? periods.min_run : periods.slice) : NEVER;
	if (owner == previous)
		return;
	for (struct cpu *cpu = queue->cpus; cpu; cpu = cpu->next_sibling)
		if (cpu->current != idle_thread(cpu) || (owner && first_ready(owner, cpu)))
			runqueue_hasten(cpu, now);
}

static void pass_turn(struct runqueue *queue, uint64_t now)
{
	struct queue_node *first = queue->waiting.first;

	if (first)
		queue_remove(&queue->waiting, first);
	start_turn(queue, first ? waiting_share(first) : nullptr, now);
}

static bool owner_is_ahead(const struct runqueue *queue, const struct share *share)
{
	return share->domain == SVA_CONTROL_DOMAIN || key_before(share->turn.key, queue->owner->turn.key);
}

static void join(struct runqueue *queue, struct share *share, uint64_t now)
{
	if ((uint32_t)(now >> 32) - share->left_at > STALE_AFTER)
		share->turn.key = queue->virtual_now - virtual_cost(share, periods.slice);
	limit_credit(share, queue->virtual_now);
	if (!queue->owner) {
		start_turn(queue, share, now);
		return;
	}
	wait_for_turn(queue, share);
	/* Even a deserving sleeper lets the owner run a little, or switches would eat the owner's share. */
	end_turn_by(queue, queue->turn_start + (owner_is_ahead(queue, share) ? periods.min_run : periods.slice));
}

static void leave(struct runqueue *queue, struct share *share, uint64_t now)
{
	if (--share->awake)
		return;
	share->left_at = (uint32_t)(now >> 32);
	if (share == queue->owner)
		pass_turn(queue, now);
	else
		queue_remove(&queue->waiting, &share->turn);
}

void runqueue_add(struct thread *thread, uint64_t now)
{
	struct cpu *cpu = thread->cpu;
	struct runqueue *queue = cpu->runqueue;
	struct share *share = &queue->shares[thread->domain];

	charge_owner(queue, now);
	/* Ahead of its peers, unless they have waited a whole slice. */
	thread->ready.key = now - periods.slice;
	queue_insert(&share->ready, &thread->ready);
	if (share->awake++ == 0) {
		share->domain = (uint16_t)thread->domain;
		join(queue, share, now);
	} else if (share == queue->owner) {
		cpu->slice_end = min(cpu->slice_end, cpu->slice_start + periods.min_run);
		runqueue_hasten(cpu, cpu->current == idle_thread(cpu) ? now : cpu->slice_end);
	}
}

void runqueue_remove(struct thread *thread, uint64_t now)
{
	struct runqueue *queue = thread->cpu->runqueue;
	struct share *share = &queue->shares[thread->domain];

	charge_owner(queue, now);
	queue_remove(&share->ready, &thread->ready);
	leave(queue, share, now);
}

static void choose_owner(struct cpu *cpu, enum give_way way, uint64_t now)
{
	struct runqueue *queue = cpu->runqueue;
	struct share *owner = queue->owner;
	struct queue_node *rival = queue->waiting.first;

	if (!rival) {
		queue->turn_end = NEVER;
	} else if (way == GIVE_WAY_TO_ANY && owner->awake == 1 && owner->domain == cpu->current->domain) {
		limit_credit(owner, rival->key);
		pass_turn(queue, now);
	} else if (now >= queue->turn_end) {
		if (owner_is_ahead(queue, waiting_share(rival)))
			pass_turn(queue, now);
		else
			start_turn(queue, owner, now);
	}
}

static struct thread *choose_thread(struct cpu *cpu, enum give_way way, uint64_t now)
{
	struct runqueue *queue = cpu->runqueue;
	struct thread *current = cpu->current;
	struct share *owner = queue->owner;
	struct thread *next = owner ? first_ready(owner, cpu) : nullptr;

	if (current != idle_thread(cpu) && way != GIVE_WAY_TO_SLEEP) {
		struct share *share = &queue->shares[current->domain];

		if (share == owner && !next)
			cpu->slice_end = NEVER;
		if (share == owner && (!next || (way == GIVE_WAY_IF_DUE && now < cpu->slice_end))) {
			if (next)
				cpu->slice_end = min(cpu->slice_end, cpu->slice_start + periods.slice);
			return current;
		}
		current->ready.key = now;
		queue_insert(&share->ready, &current->ready);
	}
	cpu->slice_start = now;
	cpu->slice_end = NEVER;
	if (!next)
		return idle_thread(cpu);
	queue_remove(&owner->ready, &next->ready);
	if (first_ready(owner, cpu))
		cpu->slice_end = now + periods.slice;
	return next;
}

struct thread *runqueue_choose(struct cpu *cpu, enum give_way way, uint64_t now)
{
	struct runqueue *queue = cpu->runqueue;

	cpu->due = 0; /* spares this CPU a timer from runqueue_hasten() */
	charge_owner(queue, now);
	if (way == GIVE_WAY_TO_SLEEP) {
		accounts[cpu->current->domain].busy--;
		leave(queue, &queue->shares[cpu->current->domain], now);
	}
	choose_owner(cpu, way, now);

	struct thread *next = choose_thread(cpu, way, now);

	cpu->current = next;
	cpu->due = min(queue->turn_end, cpu->slice_end);
	return next;
}

void runqueue_put_back(struct cpu *cpu)
{
	struct thread *thread = cpu->current;

	queue_insert(&cpu->runqueue->shares[thread->domain].ready, &thread->ready);
	cpu->current = idle_thread(cpu);
	cpu->due = 0;
}
