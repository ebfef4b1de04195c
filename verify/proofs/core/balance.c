/* Placing threads, and pushing them from a core in any valid state to a third CPU, on a core of its own. */
#include "core_world.h"

SHRINK(MAX_IDLE_CANDIDATES, 2);
OPTION("--unwind 5");
UNWIND(balance_find_idle, 0, 4);
UNWIND(core_has_room, 0, 3);
UNWIND(next_ready, 0, 4);
UNWIND(core_load, 0, 4);

#include "sched/balance.c"

enum {
	CPUS = SIBLINGS + 1
};

struct cpu cpus[SVA_MAX_CPUS];
static struct share other_shares[SVA_MAX_DOMAINS];
static struct runqueue other_core = {.cpus = &cpus[SIBLINGS], .shares = other_shares};
static struct thread *taken;
static uint32_t homes[SVA_MAX_THREADS];
static bool added;

static bool no_lock_is_held(void)
{
	return !core.lock.held && !other_core.lock.held;
}

enum sva_status sva_thread_move(uint32_t thread, uint32_t cpu)
{
	if (cpu >= CPUS || thread < CPUS || homes[thread] != 0)
		return SVA_DENIED;
	homes[thread] = cpu;
	return SVA_OK;
}

void runqueue_remove(struct thread *thread, uint64_t)
{
	check(core.lock.held && queue_holds(&thread->ready), "a thread that moves was ready, under the lock");
	taken = thread;
}

void queue_remove(struct queue *queue, struct queue_node *node)
{
	check(queue == &own_cpu.sleepers && node == &taken->alarm, "its alarm is taken from its old home");
	taken->alarm.next = nullptr;
}

void runqueue_add(struct thread *thread, uint64_t)
{
	check(thread == taken && !queue_holds(&thread->alarm), "it leaves no alarm behind");
	check(thread->cpu == &cpus[homes[thread->id]] && homes[thread->id], "the runtime agrees on its new home");
	check(may_run_on(thread->domain, homes[thread->id]), "its domain may run there");
	check(thread->cpu->runqueue->lock.held && !(core.lock.held && other_core.lock.held), "only that lock is held");
	added = true;
}

void runqueue_hasten(struct cpu *, uint64_t)
{
}

static void any_affinities(void)
{
	sva_system.cpu_count = CPUS;
	for (uint32_t domain = 0; domain < SVA_MAX_DOMAINS; domain++)
		havoc(sva_system.domains[domain].cpus[0]);
}

static void any_machine(void)
{
	any_core();
	any_affinities();
	cpus[SIBLINGS] = (struct cpu){.id = SIBLINGS, .runqueue = &other_core};
	for (uint32_t domain = 0; domain < SVA_MAX_DOMAINS; domain++) {
		sva_system.domains[domain].weight = 1 + any(uint8_t) % 4;
		accounts[domain].busy = any(uint8_t) % 4;
	}
	other_shares[1] = (struct share){.domain = 1, .awake = 1};
	other_core.owner = either() ? nullptr : &other_shares[1];
	for (uint32_t index = 0; index < THREADS; index++) {
		homes[workers[index]->id] = workers[index]->cpu == &sibling;
		workers[index]->alarm.next = either() ? nullptr : &workers[index]->alarm;
	}
	balance_set_idle(&cpus[SIBLINGS], true);
}

static void check_outcome(bool moved)
{
	check(no_lock_is_held(), "the locks are released");
	check(moved == added && moved == (taken != nullptr), "no thread is lost on the way");
}

PROOF(balance_to_idle)
{
	any_machine();
	check_outcome(push_to_idle(&own_cpu, any_time()));
}

PROOF(balance_to_lighter)
{
	any_machine();
	check_outcome(push_to_lighter(&own_cpu, &cpus[SIBLINGS], any_time()));
}

/* The loops around those two, on a core with nothing to give. */
PROOF(balance_rounds)
{
	any_affinities();
	for (uint32_t id = 0; id < CPUS; id++)
		cpus[id] = (struct cpu){.id = id, .runqueue = id < SIBLINGS ? &core : &other_core};
	havoc(cpus[0].balance_at);
	balance_push(&cpus[0], any_time());
	check(no_lock_is_held() && cpus[0].balance_cursor < CPUS, "the round ends in order");
}

PROOF(balance_placement)
{
	uint32_t watched = CPUS + any_below(4);

	any_affinities();
	sva_system.first_sibling[SIBLINGS] = SIBLINGS;
	sva_system.domain_count = 2;
	sva_system.domains[SVA_CONTROL_DOMAIN].thread = CPUS;
	sva_system.domains[1].thread = CPUS + 1;
	sva_system.domains[1].vcpus = 2;
	balance_place_all();

	struct thread thread = threads[watched];

	check(thread.id == watched && thread.cpu == &cpus[homes[watched]], "the runtime agrees on each thread's home");
	check(may_run_on(thread.domain, homes[watched]) == sched_can_place(thread.domain), "which its domain allows");
}
