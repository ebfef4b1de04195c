/* Write-protects the page that its guest names, until the next write to it. */
#include "calls.h"
#include "hypapp/hypapp.h"

static bool on_hypercall(uint32_t number, const uint64_t arguments[4], uint64_t *result)
{
	uint64_t physical = 0;

	if (number != WATCHER_WATCH)
		return false;
	hypapp_read(arguments[0], result, sizeof(*result));
	hypapp_translate(arguments[0], &physical);
	hypapp_protect(physical, SVA_PAGE_SIZE, SVA_ALL_RIGHTS & ~SVA_WRITE);
	hypapp_commit();
	return true;
}

static bool on_violation(const struct hypapp_violation *violation)
{
	if (!violation->right)
		return false;
	hypapp_log("saw a write");
	return hypapp_protect(violation->address, SVA_PAGE_SIZE, SVA_ALL_RIGHTS) == SVA_OK;
}

HYPAPP(watcher) = {.needs = HYPAPP_PAGE_RIGHTS, .hypercall = on_hypercall, .violation = on_violation};
