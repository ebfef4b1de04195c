#include "hypapp/events.h"

#include "hypapp/hypapp.h"
#include "hypapp/layout.h"

#include <string.h>

/* The build lists the files in hv/apps/, and those in APPS, each as APP(NAME). */
#ifndef OTHER_HYPAPPS
#define OTHER_HYPAPPS
#endif

#define APP(name) extern const struct hypapp installed_hypapp_##name;
OWN_HYPAPPS OTHER_HYPAPPS
#undef APP

#define APP(name) {#name, &installed_hypapp_##name},
	static const struct {
	char name[HYPAPP_NAME_SIZE];
	const struct hypapp *events;
} installed[] = {OWN_HYPAPPS OTHER_HYPAPPS};

enum : uint32_t {
	INSTALLED = sizeof(installed) / sizeof(installed[0])
};

SVA_DOMAIN_PRIVATE static struct {
	uint32_t count;
	uint8_t places[HYPAPP_MAX_CHOSEN]; /* in `installed` */
	_Atomic uint64_t alerted;          /* a bit for each vCPU */
} chosen;

SVA_THREAD_PRIVATE static uint32_t current;
SVA_THREAD_PRIVATE static bool held, owes_reply;

/* Runs the next statement for each chosen hypapp that has the event, which HANDLER() then names. */
#define EACH_WITH(event)                                     \
	for (current = 0; current < chosen.count; current++) \
		if (HANDLER(event))
#define HANDLER(event) installed[chosen.places[current] % INSTALLED].events->event

const struct hypapp_choice *hypapp_choice(void)
{
	return &hypapp_plan()->chosen[current % HYPAPP_MAX_CHOSEN];
}

bool hypapp_owns_page_rights(void)
{
	return HANDLER(needs) & HYPAPP_PAGE_RIGHTS;
}

void hypapps_find(void)
{
	for (chosen.count = 0; chosen.count < hypapp_plan()->count; chosen.count++) {
		const char *name = hypapp_plan()->chosen[chosen.count].name;
		uint8_t place = 0;

		/* `senka` has checked the names against this very file. */
		while (memcmp(installed[place].name, name, HYPAPP_NAME_SIZE) != 0)
			require(++place < INSTALLED);
		chosen.places[chosen.count] = place;
	}
}

void hypapps_launch(void)
{
	EACH_WITH(needs)
		if (hypapp_owns_page_rights())
			hypapp_protect_all(SVA_ALL_RIGHTS);
	sva_blocked_write = 0;
	EACH_WITH(launch)
		HANDLER(launch)();
}

void hypapps_shutdown(void)
{
	EACH_WITH(shutdown)
		HANDLER(shutdown)(domain_end_reason(this_domain.id));
}

void hypapps_serve_streams(void)
{
	EACH_WITH(stream_changed)
		HANDLER(stream_changed)();
}

bool hypapps_start(void)
{
	held = owes_reply = false;
	EACH_WITH(start)
		HANDLER(start)();
	return hypapp_plan()->on_exits;
}

void hypapp_alert(uint32_t vcpu)
{
	if (vcpu >= this_domain.vcpu_count)
		return;
	chosen.alerted |= BIT(vcpu);
	sched_alert(&this_domain.vcpus[vcpu]);
}

static bool is_alerted(void)
{
	return chosen.alerted >> this_vcpu & 1;
}

bool hypapps_attend(void)
{
	if (!is_alerted())
		return false;
	chosen.alerted &= ~BIT(this_vcpu);
	held = false;
	EACH_WITH(attend)
		held |= HANDLER(attend)();
	return true;
}

static void attend_until_let_go(void)
{
	while (vcpu_attend() && (held || is_alerted()))
		if (!hypapps_attend())
			sched_sleep(NEVER);
}

static bool offer_hypercall(uint64_t *reply)
{
	uint32_t number = (uint32_t)sva_exit.address;
	uint64_t arguments[4] = {};

	for (uint32_t index = 0; index < min(SENKA_HYPERCALL_ARGUMENTS(number), 4); index++)
		arguments[index] = sva_exit.args[index];
	EACH_WITH(hypercall)
		if (HANDLER(hypercall)(number, arguments, reply))
			return true;
	return false;
}

static bool is_taken(enum sva_exit_reason reason, struct hypapp_access *access)
{
	if (reason <= SVA_EXIT_PORT_WRITE) {
		EACH_WITH(port)
			if (HANDLER(port)(access))
				return true;
		return false;
	}
	if (reason >= SVA_EXIT_MSR_READ) {
		EACH_WITH(msr)
			if (HANDLER(msr)(access))
				return true;
		return false;
	}
	EACH_WITH(mmio)
		if (HANDLER(mmio)(access))
			return true;
	access->value = UINT64_MAX;
	return sva_exit.address - HYPAPP_MMIO < HYPAPP_MMIO_SIZE;
}

static bool offer_access(enum sva_exit_reason reason, uint64_t *reply)
{
	bool writes = reason == SVA_EXIT_PORT_WRITE || reason == SVA_EXIT_MMIO_WRITE || reason == SVA_EXIT_MSR_WRITE;
	struct hypapp_access access = {
		.address = sva_exit.address,
		.value = writes ? sva_exit.value : 0,
		.size = reason >= SVA_EXIT_MSR_READ ? 8 : sva_exit.size,
		.writes = writes,
	};
	bool taken = is_taken(reason, &access);

	*reply = access.value;
	return taken;
}

static bool offer_violation(struct hypapp_violation violation)
{
	EACH_WITH(violation)
		if (HANDLER(violation)(&violation) && violation.right)
			return true;
	return false;
}

static bool offer_trap(enum sva_watch watch, uint64_t value)
{
	EACH_WITH(trap)
		if (HANDLER(trap)(watch, value))
			return true;
	return false;
}

/* Such an exit can recur with no instruction retired, and for ever if nobody removes its cause. */
static bool settle(bool taken)
{
	if (!taken)
		hypapp_stop_domain();
	sched_poll();
	vcpu_attend();
	return true;
}

static bool offer(enum sva_exit_reason reason, uint64_t *reply)
{
	if (reason == SVA_EXIT_HYPERCALL)
		return offer_hypercall(reply);
	if (reason <= SVA_EXIT_MSR_WRITE)
		return offer_access(reason, reply);
	if (reason == SVA_EXIT_RAM_FAULT)
		return offer_violation((struct hypapp_violation){sva_exit.address, 0, false});
	if (reason == SVA_EXIT_VIOLATION)
		return settle(
			offer_violation((struct hypapp_violation){sva_exit.address, (uint32_t)sva_exit.value, false}));
	if (reason == SVA_EXIT_TRAP)
		return settle(offer_trap((enum sva_watch)sva_exit.address, sva_exit.value));
	return false;
}

static bool takes_reply(enum sva_exit_reason reason)
{
	const uint64_t those = BIT(SVA_EXIT_HYPERCALL) | BIT(SVA_EXIT_PORT_READ) | BIT(SVA_EXIT_MMIO_READ) |
			       BIT(SVA_EXIT_MSR_READ) | BIT(SVA_EXIT_XAPIC_READ) | BIT(SVA_EXIT_X2APIC_READ) |
			       BIT(SVA_EXIT_INTERRUPT_ACK);

	return those >> reason & 1;
}

static void report_blocked_write(void)
{
	uint64_t page = atomic_exchange(&sva_blocked_write, 0);

	if (page)
		offer_violation((struct hypapp_violation){page - 1, SVA_WRITE, true});
}

enum sva_exit_reason hypapps_run(uint64_t reply)
{
	for (;;) {
		if (sva_blocked_write)
			report_blocked_write();
		/* An instruction that waits for its reply is half done. The kick brings the vCPU back right after it.
		 */
		if (held || is_alerted()) {
			if (owes_reply)
				sched_alert(this_thread);
			else
				attend_until_let_go();
		}
		EACH_WITH(entry)
			HANDLER(entry)();

		enum sva_exit_reason reason = sva_vcpu_run(reply);

		if (reason == SVA_EXIT_OFF)
			return reason;
		owes_reply = takes_reply(reason);
		EACH_WITH(exit)
			HANDLER(exit)(reason);
		reply = 0;
		if (!offer(reason, &reply))
			return reason;
		count_event(&this_thread->exits);
	}
}
