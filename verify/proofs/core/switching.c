/*
 * Sleeping, waking, switching and the host's timer, against the contracts of runqueue.c and balance.c and a model of
 * the runtime's threads. The caller is on CPU 0, where two other threads live; one more lives on CPU 1.
 */
#include "queues.h"

SHRINK(MAX_EVENTS_PER_POLL, 1);
UNWIND(take_event, 0, 3);
UNWIND(scrub_until_event, 0, 2);
UNWIND(sched_idle_main, 0, 3);

static struct thread *sleeper_of(const struct queue_node *alarm);

#undef CONTAINER_OF
#define CONTAINER_OF(pointer, type, member) sleeper_of(pointer)

#include "sched/sched.c"

enum {
	IDLE = 0,
	CONTROL = 2,
	CALLER = 3,
	PEER = 4,
	REMOTE = 5,
};

static struct share shares[SVA_MAX_DOMAINS];
static uint64_t timer; /* the host's; 0 while it is disarmed */
static bool in_run_queue[SVA_MAX_THREADS], kicked;
static bool had_round;
static uint32_t chosen_thread; /* what the run queue will choose */

static const struct queue_model queues[] = {
	{&cpus[0].sleepers, {&threads[CALLER].alarm, &threads[PEER].alarm}},
};

QUEUE_CONTRACT(queues)

/* Gives a constant, which is far cheaper to follow. */
static struct thread *sleeper_of(const struct queue_node *alarm)
{
	check(alarm == &threads[PEER].alarm, "the caller's own alarm does not ring while it runs");
	return &threads[PEER];
}

static bool no_lock_is_held(void)
{
	return !runqueues[0].lock.held && !runqueues[1].lock.held;
}

static bool timer_is_known(void)
{
	return cpus[0].armed == NEVER ? !timer : cpus[0].armed < NEVER && timer == max(cpus[0].armed, 1);
}

/* Before a thread that is not idle goes on, and before a wait. */
static bool timer_comes_in_time(void)
{
	bool in_time = timer_is_known() && cpus[0].armed <= cpus[0].due;

	for (uint32_t id = CALLER; id <= PEER; id++)
		in_time &=
			implies(cpus[0].sleepers.first == &threads[id].alarm, cpus[0].armed <= threads[id].alarm.key);
	return in_time;
}

static bool is_valid(void)
{
	bool valid = timer_is_known() && cpus[0].due <= NEVER && cpus[0].current == this_thread &&
		     !queue_holds(&this_thread->alarm) && this_thread->state != THREAD_ASLEEP;

	for (uint32_t id = CONTROL; id <= REMOTE; id++)
		valid &= (uint32_t)threads[id].state <= THREAD_WOKEN &&
			 (threads[id].state != THREAD_ASLEEP) == in_run_queue[id] &&
			 (threads[id].usage & 1) == (&threads[id] == this_thread);
	return valid && (threads[IDLE].usage & 1) == (this_thread == &threads[IDLE]);
}

/* Each round of the idle loop chooses or waits. The second starts like the first. */
static void count_idle_round(void)
{
	if (this_thread != &threads[IDLE])
		return;
	check(is_valid(), "the idle loop keeps the threads and the CPU valid");
	if (had_round)
		stop();
	had_round = true;
}

void sva_timer_set(uint64_t deadline)
{
	timer = deadline;
}

enum sva_status sva_cpu_kick(uint32_t cpu)
{
	kicked |= cpu == 1;
	return SVA_OK;
}

void lines_raise(uint32_t)
{
}

enum sva_event sva_poll(void)
{
	enum sva_event event = any_below(SVA_EVENT_OTHER + 1);

	if (event == SVA_EVENT_TIMER)
		timer = 0;
	return event;
}

enum sva_event sva_idle(void)
{
	check(no_lock_is_held() && timer_comes_in_time(), "a CPU waits without a lock, and with its timer set");
	return sva_poll();
}

/* When it returns, some thread has switched back in the same way. */
enum sva_status sva_thread_switch(uint32_t id)
{
	check(no_lock_is_held(), "no thread is switched under a lock");
	check(id != this_thread->id && cpus[0].current == &threads[id], "the run queue knows who runs");
	check(!queue_holds(&threads[id].alarm), "a thread that runs has no alarm");
	check(id == IDLE || timer_comes_in_time(), "it runs with the timer set for those that wait");
	check(threads[id].usage & 1 && !(this_thread->usage & 1), "its time counts, and no other's");
	if (id != IDLE && either())
		return SVA_BUSY;
	threads[id].usage++;
	this_thread->usage++;
	cpus[0].current = this_thread;
	in_run_queue[this_thread->id] = true;
	if (queue_holds(&this_thread->alarm))
		queue_remove(&cpus[0].sleepers, &this_thread->alarm);
	if (this_thread->id != IDLE)
		arm_for_others(&cpus[0]);
	return SVA_OK;
}

void runqueue_hasten(struct cpu *cpu, uint64_t time)
{
	check(cpu->runqueue->lock.held, "a CPU is hastened under its lock");
	cpu->due = min(cpu->due, time);
}

void runqueue_add(struct thread *thread, uint64_t)
{
	check(!in_run_queue[thread->id], "no thread is queued twice");
	in_run_queue[thread->id] = true;
	thread->cpu->runqueue->owner = &shares[1];
	runqueue_hasten(thread->cpu, any(uint64_t));
}

struct thread *runqueue_choose(struct cpu *cpu, enum give_way way, uint64_t)
{
	check(cpu == &cpus[0] && runqueues[0].lock.held, "a CPU chooses for itself, under its lock");
	count_idle_round();
	if (way == GIVE_WAY_TO_SLEEP)
		in_run_queue[this_thread->id] = false;
	cpus[0].due = min(any(uint64_t), NEVER);
	assume(chosen_thread == IDLE || in_run_queue[chosen_thread]);
	cpus[0].current = &threads[chosen_thread];
	return &threads[chosen_thread];
}

void runqueue_put_back(struct cpu *cpu)
{
	check(runqueues[0].lock.held && cpu->current != &threads[IDLE], "what is put back was chosen");
	cpus[0].current = &threads[IDLE];
	cpus[0].due = 0;
}

struct cpu *balance_find_idle(const struct thread *)
{
	return either() ? &cpus[1] : nullptr;
}

void balance_push(struct cpu *, uint64_t)
{
	check(no_lock_is_held(), "balancing takes its own locks");
}

void balance_set_idle(const struct cpu *, bool idle)
{
	if (idle)
		count_idle_round();
}

void balance_place_all(void)
{
}

bool memory_has_scrubbing(void)
{
	return either();
}

/* Each further unit is scrubbed from the same state. */
bool memory_scrub_ahead(void)
{
	static uint32_t units;

	check(no_lock_is_held(), "a unit is scrubbed without a lock");
	return units++ == 0 && either();
}

static void any_cpu(uint32_t caller)
{
	sva_system.cpu_count = 2;
	sva_system.first_sibling[1] = 1;
	sva_system.domains[SVA_CONTROL_DOMAIN].thread = CONTROL;
	sched_init();
	runqueues[0].shares = runqueues[1].shares = shares;
	for (uint32_t id = CONTROL; id <= REMOTE; id++) {
		threads[id].id = id;
		threads[id].domain = id != CONTROL;
		threads[id].cpu = &cpus[id == REMOTE];
		havoc(threads[id].state);
		havoc(threads[id].usage);
		havoc(threads[id].alarm.key);
		in_run_queue[id] = either();
	}
	threads[IDLE].state = THREAD_AWAKE;
	havoc(threads[IDLE].usage);
	havoc(shares[1].domain);
	havoc(shares[1].awake);
	fill_queue(&queues[0], (struct members){{false, either()}});
	cpus[0].current = this_thread = &threads[caller];
	havoc(cpus[0].due);
	havoc(cpus[0].armed);
	havoc(cpus[0].poll_at);
	havoc(timer);
	assume(is_valid() && (caller == IDLE || timer_comes_in_time()));
}

/* Runs `call` once for each thread that the run queue may choose, as a constant. */
#define for_any_choice(call)                  \
	if (either())                         \
		(chosen_thread = IDLE, call); \
	else if (either())                    \
		(chosen_thread = PEER, call); \
	else                                  \
		(chosen_thread = this_thread->id, call)

static void check_cpu(void)
{
	check(is_valid() && no_lock_is_held(), "the threads and the CPU stay valid");
}

PROOF(sched_sleep)
{
	any_cpu(CALLER);
	for_any_choice(sched_sleep(any(uint64_t)));
	check_cpu();
	check(timer_comes_in_time(), "the timer is set for those that wait");
}

PROOF(sched_events)
{
	any_cpu(CALLER);
	if (either()) {
		for_any_choice(sched_poll());
	} else {
		sched_doze();
	}
	check_cpu();
	check(timer_comes_in_time(), "the timer is set for those that wait");
}

PROOF(sched_yield_and_wake)
{
	any_cpu(CALLER);
	if (either()) {
		for_any_choice(sched_yield_cpu());
	} else if (sched_peer_waits()) {
		for_any_choice(sched_yield_to_peer());
	} else {
		cpus[1].current = in_run_queue[REMOTE] && either() ? &threads[REMOTE] : &threads[1];
		sched_alert(&threads[REMOTE]);
		check(threads[REMOTE].state == THREAD_WOKEN, "the thread's next sleep returns at once");
		check(kicked == (cpus[1].current == &threads[REMOTE]), "and it leaves its guest");
		sched_cpu_ticks(&threads[REMOTE]);
	}
	check_cpu();
}

PROOF(sched_idle)
{
	any_cpu(IDLE);
	for_any_choice(run_until_stopped(sched_idle_main()));
}
