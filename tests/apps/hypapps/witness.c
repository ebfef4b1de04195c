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

static bool on_hypercall(uint32_t number, const uint64_t arguments[4], uint64_t *result)
{
	uint64_t physical = 0;

	*result = last_touch;
	if (number == WITNESS_WATCH) {
		hypapp_read(arguments[0], result, sizeof(*result));
		hypapp_translate(arguments[0], &physical);
		hypapp_protect(physical, SVA_PAGE_SIZE, SVA_ALL_RIGHTS & ~SVA_WRITE);
		hypapp_commit();
	}
	return number == WITNESS_LAST_TOUCH || number == WITNESS_WATCH;
}

static bool on_violation(const struct hypapp_violation *violation)
{
	last_touch = violation->address;
	return violation->right && hypapp_protect(violation->address, SVA_PAGE_SIZE, SVA_ALL_RIGHTS) == SVA_OK;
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
