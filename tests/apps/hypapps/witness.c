/* Has every basic event. Its port and its MSR read as one more than was last written. */
#include "calls.h"
#include "hypapp/hypapp.h"

SVA_DOMAIN_PRIVATE static uint64_t latch, last_touch;

static void on_launch(void)
{
	hypapp_log("launched\nwith %lld", (long long)hypapp_setting("mood", -1));
}

static void on_shutdown(enum end_reason reason)
{
	hypapp_log("shut down %s", reason == END_EXIT || reason == END_POWEROFF ? "in order" : "abruptly");
}

static bool on_access(struct hypapp_access *access)
{
	if (access->address != WITNESS_PORT && access->address != WITNESS_MSR)
		return false;
	if (access->writes)
		latch = access->value;
	access->value = latch + 1;
	return true;
}

static bool on_hypercall(uint32_t number, const uint64_t[4], uint64_t *result)
{
	*result = last_touch;
	return number == WITNESS_LAST_TOUCH;
}

/* It has not asked for page rights, so this fails and leaves the violation to the watcher. */
static bool on_violation(const struct hypapp_violation *violation)
{
	last_touch = violation->address;
	return hypapp_protect(violation->address, SVA_PAGE_SIZE, SVA_ALL_RIGHTS) == SVA_OK;
}

HYPAPP(witness) = {
	.settings = "mood",
	.launch = on_launch,
	.shutdown = on_shutdown,
	.hypercall = on_hypercall,
	.port = on_access,
	.msr = on_access,
	.violation = on_violation,
};
