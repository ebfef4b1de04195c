/* Each operation on a run queue, from any valid state and at any time. */
#include "core_world.h"

OPTION("--no-array-field-sensitivity");
UNWIND(first_ready, 0, 3);
UNWIND(end_turn_by, 0, 3);
UNWIND(start_turn, 0, 3);

/*
 * Its division is proved once, below; in the other proofs a run may cost anything. The first word in the brackets
 * tells the definition from the calls.
 */
#define virtual_cost(first, ticks) VIRTUAL_COST_##first, ticks)
#define VIRTUAL_COST_const         exact_cost(const
#define VIRTUAL_COST_owner         any_cost(owner
#define VIRTUAL_COST_share         any_cost(share

static uint64_t any_cost(const struct share *share, uint64_t)
{
	check(share->awake > 0, "only a share that is in use, and so knows its domain, is charged");
	return any(uint64_t);
}

#include "sched/runqueue.c"

QUEUE_CONTRACT(queues)

static bool sibling_kicked;
static uint64_t sibling_due;

enum sva_status sva_cpu_kick(uint32_t cpu)
{
	sibling_kicked |= cpu == 1;
	return SVA_OK;
}

void sched_arm(uint64_t)
{
}

static void begin(void)
{
	any_core();
	sibling_due = sibling.due;
}

static void end(void)
{
	check(core_is_valid(), "the run queue stays valid");
	check(implies(sibling.due != sibling_due, sibling_kicked), "a CPU that must look sooner is kicked");
}

PROOF(runqueue_cost)
{
	struct share share = any(struct share);

	havoc(accounts[1]);
	havoc(sva_system.domains[1].weight);
	assume(sva_system.domains[1].weight);
	share.domain = 1;
	exact_cost(&share, any(uint64_t));
}

PROOF(runqueue_add)
{
	struct thread *thread = any_worker();

	begin();
	assume(!is_awake(thread));
	runqueue_add(thread, any_time());
	end();
	check(queue_holds(&thread->ready), "the thread is ready");
}

PROOF(runqueue_remove)
{
	struct thread *thread = any_worker();

	begin();
	assume(queue_holds(&thread->ready));
	runqueue_remove(thread, any_time());
	end();
	check(!is_awake(thread), "the thread has left");
}

PROOF(runqueue_choose)
{
	enum give_way way = any_below(GIVE_WAY_TO_SLEEP + 1);

	begin();

	struct thread *before = own_cpu.current;

	assume(implies(way == GIVE_WAY_TO_SLEEP, before != &threads[0]));

	struct thread *next = runqueue_choose(&own_cpu, way, any_time());

	end();
	check(next == own_cpu.current && next->cpu == &own_cpu, "the choice is at home here");
	check(next == &threads[0] || core.owner == &shares[next->domain], "it is idle, or of the core's owner");
	check(before == &threads[0] || is_awake(before) == (way != GIVE_WAY_TO_SLEEP), "only a sleeper leaves");
}

PROOF(runqueue_put_back)
{
	begin();
	assume(own_cpu.current != &threads[0]);
	runqueue_put_back(&own_cpu);
	end();
}
