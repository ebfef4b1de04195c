/*
 * Guarded data changes only by the program's own stores. Every thread can overwrite it, so the one that finds the
 * damage may be a victim: the value is put back, and nobody is stopped.
 */
#include "monitor/policy.h"

static volatile struct {
	uint64_t values[GUARDED_WORDS];
	uint64_t versions[GUARDED_WORDS]; /* odd during a store */
} shadows;

static void begin_store(uint32_t word, uint64_t value)
{
	shadows.versions[word]++;
	shadows.values[word] = value;
}

static void end_store(uint32_t word)
{
	shadows.versions[word]++;
}

/* The copies also differ while another CPU stores. */
static RARE uint64_t settle_difference(uint32_t word)
{
	uint64_t version = shadows.versions[word];
	uint64_t found = *guarded_word(word);
	uint64_t kept = shadows.values[word];
	bool is_damaged = found != kept && version % 2 == 0 && version == shadows.versions[word];

	if (is_damaged && atomic_compare_exchange_strong(guarded_word(word), &found, kept))
		monitor_alert(MONITOR_LOG, "shadows: guarded data was overwritten, and is restored",
			      (uintptr_t)guarded_word(word), found);
	return kept;
}

static uint64_t check_load(uint32_t word, uint64_t value)
{
	return unlikely(value != shadows.values[word]) ? settle_difference(word) : value;
}

POLICY(shadows) = {.on_read = check_load, .on_write = begin_store, .after_write = end_store};
