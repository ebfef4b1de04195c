/* The monitor's hidden part with the default policies, for any arguments and any contents of the core's memory. */
#include "model/small_machine.h"

#include "model/machine.h"

#undef CORE_GUARDED_SIZE
#define CORE_GUARDED_SIZE 32
#define EACH_POLICY(X, ...) \
	X(pointers_policy, __VA_ARGS__) X(shadows_policy, __VA_ARGS__) X(refusals_policy, __VA_ARGS__)
#define POLICY_NAMES "pointers shadows refusals"

#include "monitor/policy.h"

enum {
	WHITELIST = 0x401000
};

static uint64_t listed[3];

#define core_word(address) listed[((address) - WHITELIST) / 8]

#include "monitor/policies/pointers.c"
#include "monitor/policies/refusals.c"
#include "monitor/policies/shadows.c"

#include "monitor/hidden/monitor.c"

SHRINK(LOG_LENGTH, 4);
SHRINK(APPROVED_PAIRS, 2);
SHRINK(SVA_NO_DOMAIN, 3);
UNWIND(search_whitelist, 0, 4);

static struct thread thread;
static const struct self own = {.thread = &thread};
static _Atomic uint64_t guarded[GUARDED_WORDS];
static struct alert announced;
static uint32_t announcements, actions;

static void announce(const struct alert *alert)
{
	announced = *alert;
	announcements++;
}

static void act(const struct alert *alert)
{
	check(announcements == 1, "the host has heard of an alert before it takes effect");
	check(alert->action != MONITOR_STOP || (thread.domain != SVA_CONTROL_DOMAIN && thread.domain != SVA_NO_DOMAIN),
	      "only a domain with a guest is stopped");
	actions++;
}

static void any_monitor(void)
{
	monitor_ties = (struct monitor_ties){&own, guarded, any(uint32_t), announce, act};
	thread.domain = any_below(SVA_NO_DOMAIN + 1);
	alert_log.count = any(uint32_t);
	for (uint32_t word = 0; word < GUARDED_WORDS; word++) {
		guarded[word] = any(uint64_t);
		shadows.values[word] = any(uint64_t);
		shadows.versions[word] = any(uint64_t);
	}
}

static bool is_listed(uint32_t target)
{
	return listed[0] && (target == listed[0] || (listed[1] && target == listed[1]));
}

static bool is_sound(uint64_t pair)
{
	return pair >> 32 != WHITELIST || is_listed((uint32_t)pair);
}

PROOF(hook_call)
{
	uint32_t target = any(uint32_t);

	any_monitor();
	listed[0] = any(uint32_t);
	listed[1] = any(uint32_t);
	approved[0] = any(uint64_t);
	approved[1] = any(uint64_t);
	assume(is_sound(approved[0]) && is_sound(approved[1]));
	monitor_call((uint64_t)WHITELIST << 32 | target);
	check(is_listed(target) ? !actions : actions && announced.action == MONITOR_HALT,
	      "only a listed target passes");
	check(is_sound(approved[0]) && is_sound(approved[1]), "only listed targets are remembered");
}

PROOF(hook_read)
{
	uint32_t address = any(uint32_t), word = address / 8 % GUARDED_WORDS;

	any_monitor();

	uint64_t stored = shadows.values[word];
	bool is_damaged = guarded[word] != stored && shadows.versions[word] % 2 == 0;

	check(monitor_read(address) == stored, "the core gets what was last stored");
	check(actions == is_damaged, "damage is reported, and a store under way is not");
	if (is_damaged)
		check(guarded[word] == stored && announced.action == MONITOR_LOG, "it is repaired, at nobody's cost");
}

PROOF(hook_write)
{
	uint32_t address = any(uint32_t), word = address / 8 % GUARDED_WORDS, other = any_below(GUARDED_WORDS);
	uint64_t value = any(uint64_t);

	any_monitor();

	uint64_t version = shadows.versions[word], others_value = shadows.values[other];

	monitor_write(address, value);
	check(guarded[word] == value && shadows.values[word] == value && shadows.versions[word] == version + 2,
	      "both copies change, within one version");
	check(other == word || shadows.values[other] == others_value, "no other does");
}

PROOF(hook_refusal)
{
	uint32_t other = any_below(SVA_NO_DOMAIN + 1);

	any_monitor();
	seconds[thread.domain].end = any(uint64_t);

	uint64_t count = seconds[thread.domain].count = any(uint32_t), others_count = seconds[other].count;

	monitor_refusal(either() ? SVA_INVALID : SVA_DENIED, any(uint32_t));
	check(other == thread.domain || seconds[other].count == others_count, "it counts against its own domain only");
	if (actions)
		check(count == REFUSALS_IN_A_SECOND - 1 && announced.domain == thread.domain, "a burst is needed");
	else
		check(seconds[thread.domain].count != REFUSALS_IN_A_SECOND, "and is enough");
}

PROOF(alert_log)
{
	uint32_t index = any(uint32_t);

	any_monitor();
	for (uint32_t i = 0; i < LOG_LENGTH; i++)
		alert_log.entries[i].number = i + 1;

	uint64_t count = alert_log.count;

	monitor_alert(MONITOR_LOG, "", 0, 0);
	check(monitor_repeat(index) == min(count + 1, LOG_LENGTH), "the log grows until it is full");
	if (announcements == 2)
		check(announced.number == (index == LOG_LENGTH - 1 ? count + 1 : index + 1), "the first alerts stay");
	else
		check(index >= min(count + 1, LOG_LENGTH), "each entry can be had");
}
