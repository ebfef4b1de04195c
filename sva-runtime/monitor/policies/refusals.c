/* An intact core provokes no refusal at a watched gate, so a burst of them is a core that probes the runtime. */
#include "monitor/policy.h"

enum {
	REFUSALS_IN_A_SECOND = 8
};

/* Each domain's own, so that none can add to another's. */
static struct {
	_Atomic uint64_t end;
	_Atomic uint64_t count;
} seconds[SVA_NO_DOMAIN + 1];

static void count_refusal(enum sva_status status, uint32_t caller)
{
	uint8_t domain = current_domain();
	uint64_t now = rdtsc();

	if (unlikely(now >= seconds[domain].end)) {
		seconds[domain].count = 0;
		seconds[domain].end = now + monitor_ties.tsc_hz;
	}
	if (unlikely(++seconds[domain].count == REFUSALS_IN_A_SECOND))
		monitor_alert(MONITOR_STOP, "refusals: the runtime refused a burst of calls", caller, -(int64_t)status);
}

POLICY(refusals) = {.on_refusal = count_refusal};
