/* Two hypapps that may take anything, through two exits of any kind. */
#include "hypapp_plan.h"
#include "waking.h"

OPTION("--unwind 5");
UNWIND(thread_bit, 0, 9);
UNWIND(hypapps_run, 2, 3);

#define OWN_HYPAPPS APP(a) APP(b)
#include "hypapp/events.c"

_Atomic uint64_t sva_blocked_write;

static bool taken, stopped, slept, rights_are_reset;
static uint32_t exits;
static enum sva_exit_reason last_reason = SVA_EXIT_HALT;

static bool decide(void)
{
	check(!taken, "no hypapp sees what another has taken");
	check(hypapp_choice() == &plan.chosen[current], "each has its own settings");
	return taken = either();
}

static bool on_hypercall(uint32_t number, const uint64_t arguments[4], uint64_t *)
{
	check(SENKA_HYPERCALL_ARGUMENTS(number) >= 4 || !arguments[3], "no argument is left from another call");
	return decide();
}

static bool on_access(struct hypapp_access *access)
{
	check(access->address == sva_exit.address, "it sees the exit's address");
	return decide();
}

static bool on_violation(const struct hypapp_violation *violation)
{
	return violation->right && !violation->by_device ? decide() : either();
}

static bool on_trap(enum sva_watch, uint64_t)
{
	return decide();
}

static bool on_attend(void)
{
	check(!takes_reply(last_reason), "a vCPU is attended to between two instructions");
	return !slept && either();
}

static void on_anything(void)
{
}

const struct hypapp installed_hypapp_a = {
	.needs = HYPAPP_PAGE_RIGHTS,
	.launch = on_anything,
	.start = on_anything,
	.stream_changed = on_anything,
	.entry = on_anything,
	.hypercall = on_hypercall,
	.port = on_access,
	.msr = on_access,
	.mmio = on_access,
	.violation = on_violation,
	.trap = on_trap,
	.attend = on_attend,
};
const struct hypapp installed_hypapp_b = {.hypercall = on_hypercall, .port = on_access};

enum sva_exit_reason sva_vcpu_run(uint64_t)
{
	check(!held || takes_reply(last_reason) || stopped, "a held vCPU only finishes its instruction");
	if (exits++)
		stop();
	havoc(sva_exit);
	return last_reason = SVA_EXIT_HYPERCALL + any_below(SVA_EXIT_TRAP);
}

bool sched_sleep(uint64_t)
{
	slept = true;
	hypapp_alert(this_vcpu);
	return true;
}

void sched_poll(void)
{
}

bool vcpu_attend(void)
{
	return !stopped;
}

void hypapp_stop_domain(void)
{
	stopped = true;
}

enum sva_status hypapp_protect_all(uint32_t rights)
{
	rights_are_reset = rights == SVA_ALL_RIGHTS;
	return SVA_OK;
}

PROOF(hypapp_exits)
{
	any_vcpu();
	chosen.count = 2;
	chosen.places[1] = 1;
	chosen.alerted = any(uint64_t);
	sva_blocked_write = any(uint64_t);
	owes_reply = either();
	last_reason = owes_reply ? SVA_EXIT_PORT_READ : SVA_EXIT_HALT;

	enum sva_exit_reason reason = hypapps_run(0);

	check(!taken, "the core sees no exit that a hypapp has taken");
	check(reason < SVA_EXIT_VIOLATION, "nor one that it does not know");
	if (reason == SVA_EXIT_MMIO_READ || reason == SVA_EXIT_MMIO_WRITE)
		check(sva_exit.address - HYPAPP_MMIO >= HYPAPP_MMIO_SIZE, "nor an address that no device has");
}

PROOF(hypapp_launches)
{
	any_vcpu();
	plan = (struct hypapp_plan){.count = 2, .on_exits = 1, .chosen = {{.name = "b"}, {.name = "a"}}};
	hypapps_find();
	check(chosen.count == 2 && chosen.places[0] == 1 && chosen.places[1] == 0, "they run in the plan's order");
	hypapps_launch();
	check(rights_are_reset, "no page keeps the last launch's rights");
	check(hypapps_start(), "they get the exits");
	hypapps_serve_streams();
	hypapps_shutdown();
}
