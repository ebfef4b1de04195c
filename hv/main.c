/* The core's entry: tells each thread its role. */
#include "control/control.h"
#include "devices/wall_clock.h"
#include "domain.h"
#include "memory.h"
#include "passthrough/devices.h"
#include "vcpu.h"

static atomic_bool scheduler_ready;

[[noreturn]] static void idle_main(uint32_t cpu)
{
	if (cpu == 0) {
		passthrough_set_aside();
		memory_init();
		wall_clock_init();
		sched_init();
		scheduler_ready = true;
		control_wake();
	}
	while (!scheduler_ready)
		__builtin_ia32_pause();
	sched_idle_main();
}

void core_main(uint32_t thread, uint32_t domain)
{
	this_thread = &threads[thread];
	if (domain == SVA_NO_DOMAIN)
		idle_main(thread);
	if (domain == SVA_CONTROL_DOMAIN)
		control_main();
	if (thread == sva_system.domains[domain].thread)
		domain_main(domain);
	vcpu_main(thread - sva_system.domains[domain].thread - 1);
}
