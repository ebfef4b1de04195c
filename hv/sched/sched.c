/* Sleeping, waking and switching, and each CPU's timer. */
#include "memory.h"
#include "outside/lines.h"
#include "passthrough/log.h"
#include "passthrough/messages.h"
#include "sched/runqueue.h"

enum {
	SLICE_US = 2000,
	MIN_RUN_US = 100,
	WAKE_TOLL_US = 1,
	SCRUB_US = 250, /* ample for one unit */
	BALANCE_US = 8000,
	ROTATION_US = 50000,
	MAX_EVENTS_PER_POLL = 8,
};

struct thread threads[SVA_MAX_THREADS];
SVA_THREAD_PRIVATE struct thread *this_thread;
struct cpu cpus[SVA_MAX_CPUS];
struct account accounts[SVA_MAX_DOMAINS];
struct sched_periods periods;
static struct runqueue runqueues[SVA_MAX_CPUS];

/*
 * `usage` is one word, so that another CPU reads it whole: twice the ticks used, or while the thread runs, twice
 * their difference from the time, plus 1.
 */
static void add_usage(struct thread *thread, uint64_t amount)
{
	uint64_t usage = atomic_load_explicit(&thread->usage, memory_order_relaxed);

	atomic_store_explicit(&thread->usage, usage + amount, memory_order_relaxed);
}

static void start_usage(struct thread *thread, uint64_t now)
{
	add_usage(thread, 1 - 2 * now);
}

static void stop_usage(struct thread *thread, uint64_t now)
{
	add_usage(thread, 2 * now - 1);
}

uint64_t sched_cpu_ticks(const struct thread *thread)
{
	uint64_t usage = thread->usage;

	return (usage & 1 ? usage + 2 * clock_now() : usage) / 2;
}

void sched_bill(uint32_t domain, uint64_t ticks)
{
	accounts[domain].debt += ticks;
}

void sched_init(void)
{
	periods = (struct sched_periods){
		.slice = clock_from_us(SLICE_US),
		.min_run = clock_from_us(MIN_RUN_US),
		.wake_toll = clock_from_us(WAKE_TOLL_US),
		.balance = clock_from_us(BALANCE_US),
		.rotation = clock_from_us(ROTATION_US),
	};
	for (uint32_t id = sva_system.cpu_count; id-- > 0;) {
		struct cpu *cpu = &cpus[id];
		struct runqueue *queue = &runqueues[sva_system.first_sibling[id]];

		cpu->id = cpu->balance_cursor = id;
		cpu->runqueue = queue;
		cpu->next_sibling = queue->cpus;
		cpu->current = &threads[id];
		cpu->due = cpu->slice_end = cpu->armed = queue->turn_end = NEVER;
		queue->cpus = cpu;
		threads[id].id = id;
		threads[id].domain = SVA_NO_DOMAIN;
		threads[id].cpu = cpu;
		start_usage(&threads[id], clock_now());
	}
	balance_place_all();
}

/* A timer that has become too early is left alone: one needless event costs less than reprogramming each time. */
void sched_arm(uint64_t deadline)
{
	struct cpu *cpu = this_cpu();

	if (deadline < cpu->armed) {
		cpu->armed = deadline;
		sva_timer_set(deadline | !deadline); /* 0 would disarm */
	}
}

static void arm_for_others(const struct cpu *cpu)
{
	sched_arm(cpu->sleepers.first ? min(cpu->sleepers.first->key, cpu->due) : cpu->due);
}

OUT_OF_LINE void sched_make_ready(struct thread *thread)
{
	struct cpu *cpu = thread->cpu;
	struct runqueue *queue = cpu->runqueue;
	uint64_t now = clock_now();

	spin_lock(&queue->lock);
	runqueue_add(thread, now);
	accounts[thread->domain].busy++;
	if (queue->waiting.first || cpu->current != idle_thread(cpu)) {
		/* Whoever runs there pays for an interrupt and a switch, so the woken domain pays as much. */
		if (queue->owner->domain != thread->domain)
			sched_bill(thread->domain, periods.wake_toll);
		if (balance_find_idle(thread))
			runqueue_hasten(cpu, now);
	}
	spin_unlock(&queue->lock);
}

void sched_alert(struct thread *thread)
{
	sched_wake(thread);

	const struct cpu *cpu = thread->cpu;

	if (cpu->current == thread)
		sva_cpu_kick(cpu->id);
}

static bool try_switch(struct cpu *cpu, struct thread *next, uint64_t now)
{
	if (queue_holds(&next->alarm))
		queue_remove(&cpu->sleepers, &next->alarm);
	if (next != idle_thread(cpu))
		arm_for_others(cpu);
	stop_usage(this_thread, now);
	start_usage(next, now);

	enum sva_status status = sva_thread_switch(next->id);

	if (status == SVA_OK) {
		count_event(&this_thread->switches);
		return true;
	}
	require(status == SVA_BUSY);
	stop_usage(next, now);
	start_usage(this_thread, now);
	return false;
}

/* Called with the run queue locked; unlocks it. The caller may have another home when this returns. */
static void choose_and_switch(struct cpu *cpu, enum give_way way, uint64_t now)
{
	struct thread *next = runqueue_choose(cpu, way, now);

	spin_unlock(&cpu->runqueue->lock);
	if (next == this_thread) {
		arm_for_others(cpu);
		return;
	}
	if (try_switch(cpu, next, now))
		return;

	/* A sibling has yet to leave the last owner. So must this CPU, or each would wait for the other. */
	spin_lock(&cpu->runqueue->lock);
	runqueue_put_back(cpu);
	spin_unlock(&cpu->runqueue->lock);
	if (this_thread != idle_thread(cpu))
		require(try_switch(cpu, idle_thread(cpu), now));
}

static OUT_OF_LINE void reschedule(enum give_way way)
{
	struct cpu *cpu = this_cpu();

	spin_lock(&cpu->runqueue->lock);
	choose_and_switch(cpu, way, clock_now());
}

static OUT_OF_LINE void take_device_event(enum sva_event event)
{
	if (messages_has_event(event))
		messages_deliver(event);
	else if ((uint32_t)event - SVA_EVENT_LINE < SVA_LINES)
		lines_raise(event - SVA_EVENT_LINE);
	else if (event == SVA_EVENT_DMA_FAULT)
		passthrough_note_fault();
}

static void take_event(struct cpu *cpu, enum sva_event event, uint64_t now)
{
	cpu->about_to_look = true;
	if (event == SVA_EVENT_TIMER)
		cpu->armed = NEVER;
	else if (event == SVA_EVENT_SERIAL)
		sched_wake(&threads[sva_system.domains[SVA_CONTROL_DOMAIN].thread]);
	else if (UNLIKELY(event > SVA_EVENT_OTHER))
		take_device_event(event);
	while (cpu->sleepers.first && cpu->sleepers.first->key <= now) {
		struct thread *sleeper = CONTAINER_OF(cpu->sleepers.first, struct thread, alarm);

		queue_remove(&cpu->sleepers, &sleeper->alarm);
		sched_wake(sleeper);
	}
	cpu->about_to_look = false;
}

static OUT_OF_LINE void take_pending_events(struct cpu *cpu)
{
	enum sva_event event;

	for (int count = 0; count < MAX_EVENTS_PER_POLL && (event = sva_poll()) != SVA_EVENT_NONE; count++)
		take_event(cpu, event, clock_now());
	cpu->poll_at = clock_now() + periods.min_run;
}

OUT_OF_LINE bool sched_sleep(uint64_t deadline)
{
	struct thread *self = this_thread;
	struct cpu *cpu = this_cpu();
	enum thread_state awake = THREAD_AWAKE;

	/* vCPUs that are woken for nothing, again and again, never enter their guest, where events would arrive. */
	if (clock_now() >= cpu->poll_at)
		take_pending_events(cpu);

	/* Under the lock, so that a waker queues this thread only once it has left the run queue. */
	spin_lock(&cpu->runqueue->lock);

	bool sleeps = atomic_compare_exchange_strong(&self->state, &awake, THREAD_ASLEEP);

	if (sleeps) {
		if (deadline != NEVER) {
			self->alarm.key = deadline;
			queue_insert(&cpu->sleepers, &self->alarm);
		}
		choose_and_switch(cpu, GIVE_WAY_TO_SLEEP, clock_now());
	} else {
		spin_unlock(&cpu->runqueue->lock);
		sched_handle(SVA_EVENT_NONE);
	}
	self->state = THREAD_AWAKE;
	return sleeps;
}

static OUT_OF_LINE enum sva_event scrub_until_event(const struct cpu *cpu)
{
	enum sva_event event;

	while ((event = sva_poll()) == SVA_EVENT_NONE && clock_now() + clock_from_us(SCRUB_US) < cpu->armed)
		if (!memory_scrub_ahead())
			break;
	return event;
}

static enum sva_event wait_for_event(const struct cpu *cpu)
{
	balance_set_idle(cpu, true);

	enum sva_event event = memory_has_scrubbing() ? scrub_until_event(cpu) : SVA_EVENT_NONE;

	if (event == SVA_EVENT_NONE)
		event = sva_idle();
	balance_set_idle(cpu, false);
	return event;
}

enum doze sched_doze(void)
{
	struct thread *self = this_thread;
	struct cpu *cpu = this_cpu();

	/* Whoever lowers `due` after this also kicks. */
	if (cpu->due != NEVER)
		return DOZE_REFUSED;
	accounts[self->domain].busy--;
	stop_usage(self, clock_now());

	enum sva_event event = wait_for_event(cpu);

	start_usage(self, clock_now());
	accounts[self->domain].busy++;
	if (event == SVA_EVENT_OTHER)
		return DOZE_ENDED;
	/*
	 * No balancing: the vCPU is probably still halted and about to give way, and dozing CPUs would pass a newcomer
	 * round for ever. If it does run, the timer brings it back.
	 */
	take_event(cpu, event, clock_now());
	arm_for_others(cpu);
	return DOZE_TOOK_EVENT;
}

void sched_handle(enum sva_event event)
{
	struct cpu *cpu = this_cpu();
	uint64_t now = clock_now();

	take_event(cpu, event, now);
	if (now < cpu->due) {
		arm_for_others(cpu);
		return;
	}
	balance_push(cpu, now);
	reschedule(GIVE_WAY_IF_DUE);
}

void sched_poll(void)
{
	take_pending_events(this_cpu());
	sched_handle(SVA_EVENT_NONE);
}

void sched_yield_cpu(void)
{
	if (this_cpu()->due != NEVER)
		reschedule(GIVE_WAY_TO_ANY);
}

void sched_yield_to_peer(void)
{
	reschedule(GIVE_WAY_TO_PEER);
}

bool sched_peer_waits(void)
{
	const struct cpu *cpu = this_cpu();

	return cpu->due != NEVER && cpu->runqueue->shares[this_thread->domain].awake > 1;
}

void sched_idle_main(void)
{
	struct cpu *cpu = this_cpu();

	for (;;) {
		if (clock_now() >= cpu->due) {
			reschedule(GIVE_WAY_IF_DUE);
			/* Due again at once if a sibling is still in another domain; it has been kicked. */
			if (cpu->due == 0) {
				__builtin_ia32_pause();
				take_event(cpu, sva_poll(), clock_now());
			}
			continue;
		}
		/* Threads can wait for an idle CPU while a sibling works for another domain. */
		if (cpu->due != NEVER)
			balance_push(cpu, clock_now());
		arm_for_others(cpu);

		enum sva_event event = wait_for_event(cpu);

		take_event(cpu, event, clock_now());
	}
}
