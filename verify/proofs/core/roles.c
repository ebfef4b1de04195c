/* Each thread gets its own role, and no CPU schedules before the scheduler is set up. */
#define WHILE_SPINNING (scheduler_ready = initialised = true) /* CPU 0 gets there */
#include "machine.h"

UNWIND(idle_main, 0, 2);

static bool initialised;

#include "main.c"

enum {
	CPUS = 2,
	CONTROL_THREAD = 2,
	DOMAIN_THREAD = 3,
};

struct thread threads[SVA_MAX_THREADS];
struct thread *this_thread;
static uint32_t id;

void memory_init(void)
{
	check(id == 0 && !scheduler_ready, "CPU 0 sets everything up, before the others start");
}

void passthrough_set_aside(void)
{
	memory_init();
}

void wall_clock_init(void)
{
	memory_init();
}

void sched_init(void)
{
	memory_init();
	initialised = true;
}

void control_wake(void)
{
	check(initialised, "a thread is woken only once it has a home");
}

void sched_idle_main(void)
{
	check(id < CPUS && initialised, "an idle thread schedules");
	stop();
}

void control_main(void)
{
	check(id == CONTROL_THREAD, "one thread has the serial line");
	stop();
}

void domain_main(uint32_t domain)
{
	check(id == DOMAIN_THREAD && domain == 1, "a domain's first thread launches it");
	stop();
}

void vcpu_main(uint32_t index)
{
	check(id > DOMAIN_THREAD && this_thread == domain_vcpu(1, index), "the others are its vCPUs");
	stop();
}

PROOF(core_main)
{
	id = any_below(SVA_MAX_THREADS);
	sva_system.domains[SVA_CONTROL_DOMAIN].thread = CONTROL_THREAD;
	sva_system.domains[1].thread = DOMAIN_THREAD;
	run_until_stopped(core_main(id, id < CPUS ? SVA_NO_DOMAIN : id != CONTROL_THREAD));
}
