/* CPUs, threads, host events and time. */
#include "sim/machine.h"
#include "host/ports.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	STACK_SIZE = 64 * 1024,
	SWITCH_TICKS = 1500,
};

struct sim_cpu {
	uint32_t thread;
	uint64_t events; /* a bit for each sva_event */
	uint64_t timer;
	uint64_t resume_at;
	bool interruptible;
};

struct sva_system sva_system = {.domain_count = 1};
struct sim_thread sim_threads[SVA_MAX_THREADS];
struct sim_domain sim_domains[SVA_MAX_DOMAINS];
struct sim_counters sim_counters;
uint64_t sim_now = 123 * SECOND;

static struct sim_cpu sim_cpus[SVA_MAX_CPUS];
static struct sim_cpu *running;
static ucontext_t test_context;
static uint64_t run_until;

extern char __start_thread_private[], __stop_thread_private[], __start_domain_private[], __stop_domain_private[];
static void *domain_bytes[SVA_NO_DOMAIN + 1];

void __sanitizer_cov_trace_pc(void)
{
	sim_counters.core_blocks++;
}

/* Stacks and private copies last as long as the process. */
const char *__asan_default_options(void)
{
	return "detect_leaks=0:handle_sigill=1";
}

static void swap_in(char *start, const char *stop, void **loaded, void **wanted)
{
	size_t size = (size_t)(stop - start);

	if (!*wanted)
		*wanted = calloc(1, size);
	if (*loaded == *wanted)
		return;
	if (*loaded)
		memcpy(*loaded, start, size);
	memcpy(start, *wanted, size);
	*loaded = *wanted;
}

static void map_private_variables(struct sim_thread *thread)
{
	static void *loaded_thread;
	static void *loaded_domain;

	swap_in(__start_thread_private, __stop_thread_private, &loaded_thread, &thread->private_bytes);
	swap_in(__start_domain_private, __stop_domain_private, &loaded_domain, &domain_bytes[thread->domain]);
}

static uint64_t resume_time(const struct sim_cpu *cpu)
{
	if (!cpu->interruptible)
		return cpu->resume_at;
	if (cpu->events || cpu->timer <= sim_now)
		return sim_now;
	return cpu->timer < cpu->resume_at ? cpu->timer : cpu->resume_at;
}

/* Moves time on to the next CPU that has something to do; null when the run is over. */
static struct sim_cpu *next_cpu(void)
{
	for (;;) {
		struct sim_cpu *first = sim_cpus;

		for (uint32_t id = 1; id < sva_system.cpu_count; id++)
			if (resume_time(&sim_cpus[id]) < resume_time(first))
				first = &sim_cpus[id];

		bool line_is_first = line_next_tick() < resume_time(first);
		uint64_t time = line_is_first ? line_next_tick() : resume_time(first);

		sim_now = time < run_until ? time : run_until;
		if (time > run_until)
			return nullptr;
		if (!line_is_first)
			return first;
		line_tick();
	}
}

static void pass_control(ucontext_t *from)
{
	ucontext_t *to = &test_context;

	running = next_cpu();
	if (running) {
		map_private_variables(&sim_threads[running->thread]);
		to = &sim_threads[running->thread].context;
	}
	if (to != from)
		swapcontext(from, to);
}

void sim_run(uint64_t duration)
{
	run_until = sim_now + duration;
	pass_control(&test_context);
}

static void suspend(uint32_t thread, uint64_t time, bool interruptible)
{
	running->resume_at = time;
	running->interruptible = interruptible;
	pass_control(&sim_threads[thread].context);
}

void sim_spend(uint64_t ticks)
{
	suspend(running->thread, sim_now + ticks / 2 + random_below(ticks), false);
}

void sim_wait(uint64_t time)
{
	suspend(running->thread, time, true);
}

unsigned long sim_read_tsc(void)
{
	sim_spend(30);
	return sim_now;
}

void sim_pause(void)
{
	sim_spend(100);
}

uint32_t sim_this_thread(void)
{
	return running->thread;
}

void sim_raise(uint32_t cpu, enum sva_event event)
{
	sim_cpus[cpu].events |= 1ULL << event;
}

void sim_notify(uint32_t thread)
{
	if (sim_cpus[sim_threads[thread].home].thread == thread && thread != running->thread)
		sim_raise(sim_threads[thread].home, SVA_EVENT_OTHER);
}

enum sva_event sim_take_event(void)
{
	if (running->timer <= sim_now) {
		running->timer = SIM_NEVER;
		sim_counters.timer_events++;
		return SVA_EVENT_TIMER;
	}

	enum sva_event event = running->events ? __builtin_ctzll(running->events) : SVA_EVENT_NONE;

	running->events &= ~(1ULL << event);
	return event;
}

enum sva_event sva_idle(void)
{
	sim_wait(SIM_NEVER);
	return sim_take_event();
}

enum sva_event sva_poll(void)
{
	sim_spend(40);
	return sim_take_event();
}

void sva_timer_set(uint64_t deadline)
{
	sim_spend(40);
	sim_counters.timer_sets++;
	running->timer = deadline ? deadline : SIM_NEVER;
}

enum sva_status sva_cpu_kick(uint32_t cpu)
{
	CHECK(cpu < sva_system.cpu_count);
	sim_spend(40);
	sim_raise(cpu, SVA_EVENT_KICK);
	return SVA_OK;
}

static bool sibling_is_in_another(uint32_t cpu, uint32_t domain)
{
	for (uint32_t other = 0; other < sva_system.cpu_count; other++) {
		uint32_t there = sim_threads[sim_cpus[other].thread].domain;

		if (other != cpu && sva_system.first_sibling[other] == sva_system.first_sibling[cpu] &&
		    there != SVA_NO_DOMAIN && there != domain)
			return true;
	}
	return false;
}

enum sva_status sva_thread_switch(uint32_t thread)
{
	uint32_t cpu = (uint32_t)(running - sim_cpus);
	uint32_t caller = running->thread;
	uint32_t domain = sim_threads[thread].domain;

	sim_spend(100);
	CHECK(thread < sva_system.thread_count && thread != caller && sim_threads[thread].home == cpu);
	CHECK(domain == SVA_NO_DOMAIN || sva_system.domains[domain].cpus[0] >> cpu & 1);
	if (domain != SVA_NO_DOMAIN && sibling_is_in_another(cpu, domain))
		return SVA_BUSY;
	sim_counters.switches++;
	running->thread = thread;
	suspend(caller, sim_now + SWITCH_TICKS, false);
	return SVA_OK;
}

enum sva_status sva_thread_move(uint32_t thread, uint32_t cpu)
{
	sim_spend(300);
	CHECK(thread >= sva_system.cpu_count && thread < sva_system.thread_count && cpu < sva_system.cpu_count);
	CHECK(thread != running->thread && &sim_cpus[sim_threads[thread].home] == running);
	sim_threads[thread].home = cpu;
	return SVA_OK;
}

/* 23:59:58 on Monday 28 February 2028, in BCD and 12-hour form. */
uint8_t host_clock_read(uint32_t index)
{
	static const uint8_t registers[] = {0x58, 0, 0x59, 0, 0x91, 0, 2, 0x28, 0x02, 0x28, 0x26, 0};

	return registers[index];
}

void sim_make_context(ucontext_t *context, void (*entry)(void))
{
	CHECK(getcontext(context) == 0);
	context->uc_stack = (stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
	makecontext(context, entry, 0);
}

static void thread_entry(void)
{
	core_main(running->thread, sim_threads[running->thread].domain);
}

static uint32_t add_thread(uint32_t domain, uint32_t home)
{
	struct sim_thread *thread = &sim_threads[sva_system.thread_count];

	*thread = (struct sim_thread){.domain = domain, .home = home};
	sim_make_context(&thread->context, thread_entry);
	return sva_system.thread_count++;
}

static uint64_t or_default(uint64_t value, uint64_t fallback)
{
	return value ? value : fallback;
}

uint32_t sim_add_domain(struct sim_domain domain)
{
	struct sva_domain_info *info = &sva_system.domains[sva_system.domain_count];

	*info = (struct sva_domain_info){
		.cpus = {or_default(domain.cpus, UINT64_MAX)},
		.ram = {{0, or_default(domain.units, 8) * SVA_UNIT_SIZE}},
		.weight = or_default(domain.weight, 1),
		.vcpus = or_default(domain.vcpus, 1),
	};
	strlcpy(info->name, domain.name ? domain.name : "guest", sizeof(info->name));
	sim_domains[sva_system.domain_count] = domain;
	return sva_system.domain_count++;
}

void sim_boot(struct sim_machine machine)
{
	CHECK(mmap((void *)SVA_LINKS, SVA_MAX_DOMAINS * SVA_LINK_SIZE, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == (void *)SVA_LINKS);
	CHECK(mmap((void *)SVA_REGIONS, SVA_PAGE_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
		   0) == (void *)SVA_REGIONS);
	sva_system.tsc_hz = SECOND;
	sva_system.cpu_count = or_default(machine.cpus, 1);
	sva_system.domains[SVA_CONTROL_DOMAIN].cpus[0] = 1;
	for (uint32_t cpu = 0; cpu < sva_system.cpu_count; cpu++) {
		sva_system.first_sibling[cpu] = cpu - cpu % or_default(machine.cpus_per_core, 1);
		sim_cpus[cpu] = (struct sim_cpu){
			.thread = add_thread(SVA_NO_DOMAIN, cpu), .timer = SIM_NEVER, .resume_at = sim_now};
	}
	for (uint32_t domain = 0; domain < sva_system.domain_count; domain++) {
		sva_system.domains[domain].thread = add_thread(domain, 0);
		for (uint32_t vcpu = 0; vcpu < sva_system.domains[domain].vcpus; vcpu++)
			add_thread(domain, 0);
	}
	ram_init(or_default(machine.units, 1024));
	line_init(or_default(machine.byte_time, SIM_BYTE_TIME));
}
