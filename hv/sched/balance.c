/* Which CPU a thread lives on. Only a thread's home can move it, so busy CPUs push; idle ones cannot pull. */
#include "sched/runqueue.h"

enum {
	LOAD_PER_WEIGHT = 1 << 16,
	SCATTER = 40503,         /* turns small differences of time into large ones */
	MAX_IDLE_CANDIDATES = 8, /* threads offered to idle CPUs in one go */
	MAX_CORES_COMPARED = 4,  /* in one period */
};

static _Atomic uint64_t idle_cpus[CPU_WORDS];

static bool may_run_on(uint32_t domain, uint32_t cpu)
{
	if (domain == SVA_CONTROL_DOMAIN)
		return cpu == 0; /* where the UART interrupts */
	return sva_system.domains[domain].cpus[cpu / 64] >> cpu % 64 & 1;
}

bool sched_can_place(uint32_t domain)
{
	for (uint32_t cpu = 0; cpu < sva_system.cpu_count; cpu++)
		if (may_run_on(domain, cpu))
			return true;
	return false;
}

void balance_set_idle(const struct cpu *cpu, bool idle)
{
	if (idle)
		idle_cpus[cpu->id / 64] |= BIT(cpu->id % 64);
	else
		idle_cpus[cpu->id / 64] &= ~BIT(cpu->id % 64);
}

/* Read without the lock: a stale answer costs one needless move. */
static bool core_has_room(const struct runqueue *queue, uint32_t domain)
{
	if (queue->owner == &queue->shares[domain])
		return true;
	for (const struct cpu *cpu = queue->cpus; cpu; cpu = cpu->next_sibling)
		if (!(idle_cpus[cpu->id / 64] >> cpu->id % 64 & 1))
			return false;
	return true;
}

struct cpu *balance_find_idle(const struct thread *thread)
{
	for (uint32_t word = 0; word * 64 < sva_system.cpu_count; word++) {
		for (uint64_t idle = idle_cpus[word]; idle; idle &= idle - 1) {
			struct cpu *cpu = &cpus[word * 64 + lowest_bit(idle)];

			if (cpu != thread->cpu && may_run_on(thread->domain, cpu->id) &&
			    core_has_room(cpu->runqueue, thread->domain))
				return cpu;
		}
	}
	return nullptr;
}

/* A core's shares with awake threads: the owner, then those that wait. Start from null. */
static struct share *next_share(const struct runqueue *queue, const struct share *share)
{
	if (!share)
		return queue->owner;

	struct queue_node *node =
		share == queue->owner ? queue->waiting.first : queue_next(&queue->waiting, &share->turn);

	return node ? waiting_share(node) : nullptr;
}

/* A core's ready threads, share by share. Start from null. */
static struct thread *next_ready(const struct runqueue *queue, const struct thread *thread)
{
	const struct share *share = thread ? &queue->shares[thread->domain] : nullptr;
	struct queue_node *node = thread ? queue_next(&share->ready, &thread->ready) : nullptr;

	while (!node && (share = next_share(queue, share)))
		node = share->ready.first;
	return node ? ready_thread(node) : nullptr;
}

/* Called with the home's run queue locked; unlocks it. The thread stays awake, so no waker touches it meanwhile. */
static void move(struct thread *thread, struct cpu *target, uint64_t now)
{
	struct cpu *home = thread->cpu;

	runqueue_remove(thread, now);
	spin_unlock(&home->runqueue->lock);
	if (queue_holds(&thread->alarm))
		queue_remove(&home->sleepers, &thread->alarm);
	require(sva_thread_move(thread->id, target->id) == SVA_OK);
	balance_set_idle(target, false); /* so that the next thread goes elsewhere */

	spin_lock(&target->runqueue->lock);
	thread->cpu = target;
	thread->arrived_at = target->runqueue->last_arrival = now;
	runqueue_add(thread, now);
	runqueue_hasten(target, now);
	spin_unlock(&target->runqueue->lock);
}

static bool push_to_idle(struct cpu *cpu, uint64_t now)
{
	struct runqueue *queue = cpu->runqueue;
	struct thread *thread = nullptr;
	uint64_t any_idle = 0;

	for (uint32_t word = 0; word * 64 < sva_system.cpu_count; word++)
		any_idle |= idle_cpus[word];
	if (!any_idle)
		return false;

	spin_lock(&queue->lock);
	for (int tried = 0; tried < MAX_IDLE_CANDIDATES && (thread = next_ready(queue, thread)); tried++) {
		struct cpu *target = thread->cpu == cpu ? balance_find_idle(thread) : nullptr;

		if (target) {
			move(thread, target, now);
			return true;
		}
	}
	spin_unlock(&queue->lock);
	return false;
}

static uint64_t thread_load(uint32_t domain)
{
	return (uint64_t)sva_system.domains[domain].weight * LOAD_PER_WEIGHT / max(accounts[domain].busy, 1);
}

static uint64_t core_load(const struct runqueue *queue)
{
	uint64_t load = 0;

	for (const struct share *share = nullptr; (share = next_share(queue, share));)
		if (share->domain != SVA_CONTROL_DOMAIN)
			load += thread_load(share->domain) * share->awake;
	return load;
}

/*
 * The thread whose move narrows the gap most. Failing that, the longest resident of those whose move just turns the
 * gap around: three equal domains on two CPUs then take turns at having one to themselves.
 */
static struct thread *best_to_push(const struct cpu *cpu, const struct cpu *target, uint64_t gap, uint64_t now)
{
	bool may_rotate = now >= cpu->runqueue->last_arrival + periods.rotation;
	struct thread *best = nullptr;
	uint64_t best_gain = 0;

	for (struct thread *thread = nullptr; (thread = next_ready(cpu->runqueue, thread));) {
		uint64_t load = thread_load(thread->domain);

		if (thread->cpu != cpu || load > gap || !may_run_on(thread->domain, target->id))
			continue;

		uint64_t gain = min(load, gap - load);

		if (!gain && (!may_rotate || thread->arrived_at > cpu->current->arrived_at))
			continue;
		if (!best || gain > best_gain || (gain == best_gain && thread->arrived_at < best->arrived_at)) {
			best = thread;
			best_gain = gain;
		}
	}
	return best;
}

static bool push_to_lighter(struct cpu *cpu, struct cpu *target, uint64_t now)
{
	spin_lock(&target->runqueue->lock);

	uint64_t there = core_load(target->runqueue);

	spin_unlock(&target->runqueue->lock);
	spin_lock(&cpu->runqueue->lock);

	uint64_t here = core_load(cpu->runqueue);
	struct thread *thread = here > there ? best_to_push(cpu, target, here - there, now) : nullptr;

	if (thread)
		move(thread, target, now);
	else
		spin_unlock(&cpu->runqueue->lock);
	return thread;
}

OUT_OF_LINE void balance_push(struct cpu *cpu, uint64_t now)
{
	for (int moved = 0; moved < MAX_IDLE_CANDIDATES; moved++)
		if (!push_to_idle(cpu, now))
			break;
	if (now < cpu->balance_at)
		return;
	/* Uneven, or it would keep step with the turns and always find the same thread running. */
	cpu->balance_at = now + periods.balance / 2 + now * SCATTER % periods.balance;
	for (uint32_t count = 0; count < MAX_CORES_COMPARED && count < sva_system.cpu_count; count++) {
		cpu->balance_cursor = (cpu->balance_cursor + 1) % sva_system.cpu_count;

		struct cpu *target = &cpus[cpu->balance_cursor];

		if (target->runqueue != cpu->runqueue && push_to_lighter(cpu, target, now))
			return;
	}
}

/* The allowed CPU with the fewest vCPUs, and of those the one on the emptiest core. */
static uint32_t emptiest_cpu(uint32_t domain, const uint16_t *on_cpu, const uint16_t *on_core)
{
	uint32_t best = 0;
	uint32_t least = UINT32_MAX;

	for (uint32_t cpu = 0; cpu < sva_system.cpu_count; cpu++) {
		uint32_t crowd = (uint32_t)on_cpu[cpu] << 16 | on_core[sva_system.first_sibling[cpu]];

		if (may_run_on(domain, cpu) && crowd < least) {
			best = cpu;
			least = crowd;
		}
	}
	return best;
}

static void place(uint32_t id, uint32_t domain, uint32_t cpu)
{
	threads[id].id = id;
	threads[id].domain = domain;
	threads[id].cpu = &cpus[cpu];
	if (cpu != 0)
		require(sva_thread_move(id, cpu) == SVA_OK);
}

void balance_place_all(void)
{
	uint16_t on_cpu[SVA_MAX_CPUS] = {};
	uint16_t on_core[SVA_MAX_CPUS] = {};

	sva_system.domains[SVA_CONTROL_DOMAIN].weight = 1;
	for (uint32_t domain = 0; domain < sva_system.domain_count; domain++) {
		const struct sva_domain_info *info = &sva_system.domains[domain];

		place(info->thread, domain, emptiest_cpu(domain, on_cpu, on_core));
		for (uint32_t vcpu = 0; vcpu < info->vcpus; vcpu++) {
			uint32_t cpu = emptiest_cpu(domain, on_cpu, on_core);

			place(info->thread + 1 + vcpu, domain, cpu);
			on_cpu[cpu]++;
			on_core[sva_system.first_sibling[cpu]]++;
		}
	}
}
