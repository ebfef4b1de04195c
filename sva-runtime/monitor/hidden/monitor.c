/* Hands each event to the policies, and keeps the log. The build includes the policies' files before this one. */
#include "monitor/policy.h"

/* The compiler restores every register that a hook uses but R11, so none can leak and the core need save none. */
#define HOOK __attribute__((preserve_most))

/* Spelt out for each policy, so that the compiler inlines the handlers. */
#define TELL(policy, event, ...) \
	if ((policy).event)      \
		(policy).event(__VA_ARGS__);
#define ASK(policy, event, word, value) \
	if ((policy).event)             \
		(value) = (policy).event(word, value);

enum {
	LOG_LENGTH = 16
};

__attribute__((section(".bss.ties"))) struct monitor_ties monitor_ties;

/* The first alerts stay, so that a flood cannot push them out. The last entry is the latest. */
static struct {
	struct lock lock;
	uint64_t count;
	struct alert entries[LOG_LENGTH];
} alert_log;

RARE void monitor_alert(enum monitor_action action, const char *text, uint64_t address, uint64_t value)
{
	if (action == MONITOR_STOP && (current_domain() == SVA_CONTROL_DOMAIN || current_domain() == SVA_NO_DOMAIN))
		action = MONITOR_LOG;
	lock_acquire(&alert_log.lock);

	struct alert alert = {++alert_log.count, text, action, current_domain(), address, value};

	alert_log.entries[min(alert.number, LOG_LENGTH) - 1] = alert;
	lock_release(&alert_log.lock);
	monitor_ties.announce(&alert);
	monitor_ties.act(&alert);
}

uint32_t monitor_repeat(uint32_t index)
{
	lock_acquire(&alert_log.lock);

	uint32_t length = (uint32_t)min(alert_log.count, LOG_LENGTH);
	struct alert alert = alert_log.entries[index % LOG_LENGTH];

	lock_release(&alert_log.lock);
	if (index < length)
		monitor_ties.announce(&alert);
	return length;
}

static uint32_t word_at(uint32_t address)
{
	return address / sizeof(uint64_t) % GUARDED_WORDS;
}

HOOK void monitor_call(uint64_t whitelist_and_target)
{
	EACH_POLICY(TELL, on_call, (uint32_t)whitelist_and_target, whitelist_and_target >> 32);
}

HOOK uint64_t monitor_read(uint32_t address)
{
	uint64_t value = *guarded_word(word_at(address));

	EACH_POLICY(ASK, on_read, word_at(address), value);
	return value;
}

HOOK void monitor_write(uint32_t address, uint64_t value)
{
	EACH_POLICY(TELL, on_write, word_at(address), value);
	*guarded_word(word_at(address)) = value;
	EACH_POLICY(TELL, after_write, word_at(address));
}

void monitor_refusal(enum sva_status status, uint32_t caller)
{
	EACH_POLICY(TELL, on_refusal, status, caller);
}

__attribute__((used, section(".policies"))) static const char policy_names[SVA_POLICY_NAMES_SIZE] = POLICY_NAMES;
static_assert(sizeof(POLICY_NAMES) <= SVA_POLICY_NAMES_SIZE);
