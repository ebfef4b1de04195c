#include "apps/guard/patch.h"

#include "apps/guard/jump_table.h"
#include "hypapp/hypapp.h"
#include "hypapp/layout.h"

#include <string.h>

enum : uint32_t {
	CODE_RIGHTS = SVA_KERNEL_EXECUTE | SVA_USER_EXECUTE,
	CHECKED_AT_A_TIME = 512,
};

SVA_DOMAIN_PRIVATE static struct {
	_Atomic uint32_t writer;  /* its number plus 1, or 0; the rest is its own */
	_Atomic uint64_t waiting; /* a bit for each vCPU that is held for it */
	bool is_open;
	struct jump_site site;
} patch;

static uint64_t first_page(void)
{
	return patch.site.address & -(uint64_t)SVA_PAGE_SIZE;
}

static uint32_t pages_size(void)
{
	return patch.site.address % SVA_PAGE_SIZE + patch.site.size > SVA_PAGE_SIZE ? 2 * SVA_PAGE_SIZE : SVA_PAGE_SIZE;
}

static bool is_writer(void)
{
	return patch.writer == this_vcpu + 1;
}

void patch_reset(void)
{
	patch.writer = 0;
	patch.waiting = 0;
	patch.is_open = false;
	jump_table_forget();
}

bool patch_request(uint64_t address)
{
	struct jump_site site;
	uint32_t nobody = 0;

	if (!jump_table_find(address, &site))
		return false;
	/* A vCPU that is second tries again after the first. */
	if (atomic_compare_exchange_strong(&patch.writer, &nobody, this_vcpu + 1)) {
		patch.site = site;
		hypapp_alert_all();
	}
	return true;
}

bool patch_attend(void)
{
	/* First, or a new writer could count on a vCPU that is about to run. */
	patch.waiting &= ~BIT(this_vcpu);

	uint32_t writer = patch.writer;

	if (!writer || (is_writer() && patch.is_open))
		return false;
	if (!is_writer()) {
		patch.waiting |= BIT(this_vcpu);
		hypapp_alert(writer - 1);
		return true;
	}
	if ((uint32_t)__builtin_popcountll(patch.waiting) < this_domain.vcpu_count - 1)
		return true;
	if (hypapp_read_physical(first_page(), hypapp_copies(), pages_size()) != SVA_OK ||
	    sva_guest_watch(SVA_WATCH_STEP, true) != SVA_OK) {
		hypapp_log("cannot follow a static key's change: this CPU has no monitor trap flag");
		hypapp_stop_domain();
		return true;
	}
	patch.is_open = true;
	hypapp_protect(first_page(), pages_size(), SVA_ALL_RIGHTS);
	return false;
}

static bool only_the_site_has_changed(void)
{
	uint8_t now[CHECKED_AT_A_TIME];
	uint8_t *site = hypapp_copies() + patch.site.address % SVA_PAGE_SIZE;
	bool allowed = hypapp_read_physical(patch.site.address, site, patch.site.size) == SVA_OK &&
		       jump_site_allows(&patch.site, site);

	for (uint32_t done = 0; allowed && done < pages_size(); done += sizeof(now))
		allowed = hypapp_read_physical(first_page() + done, now, sizeof(now)) == SVA_OK &&
			  memcmp(now, hypapp_copies() + done, sizeof(now)) == 0;
	return allowed;
}

bool patch_follow(enum sva_exit_reason reason, uint64_t *address)
{
	/* The step is over, or its instruction has also reached for another page. */
	if (!is_writer() || !patch.is_open || (reason != SVA_EXIT_HALT && reason != SVA_EXIT_VIOLATION))
		return true;
	*address = patch.site.address;
	sva_guest_watch(SVA_WATCH_STEP, false);
	hypapp_protect(first_page(), pages_size(), CODE_RIGHTS);
	hypapp_commit();
	if (reason == SVA_EXIT_VIOLATION || !only_the_site_has_changed())
		return false;
	patch.is_open = false;
	patch.writer = 0;
	hypapp_alert_all();
	return true;
}
