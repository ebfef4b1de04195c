/* What the tests of the monitor corrupt. Guests reach these functions by DO_CALL. */
#include "faulty.h"

typedef int64_t callback(uint64_t);

static int64_t faulty_deny(uint64_t)
{
	return 0;
}

static int64_t faulty_grant(uint64_t)
{
	return 1;
}

/* Of one type, so that a label cannot tell them apart. */
static callback *volatile faulty_for_strangers = faulty_deny, *volatile faulty_for_friends = faulty_grant;
SVA_GUARDED static volatile uint64_t faulty_guarded;

static int64_t faulty_ask(uint64_t is_friend)
{
	return is_friend ? faulty_for_friends(0) + 1 : faulty_for_strangers(0);
}

static int64_t faulty_store_guarded(uint64_t value)
{
	faulty_guarded = value;
	return 0;
}

/* Returns the last value. */
static int64_t faulty_load_guarded(uint64_t times)
{
	uint64_t value = 0;

	while (times--)
		value = faulty_guarded;
	return (int64_t)value;
}

static int64_t faulty_toggle_guarded(uint64_t times)
{
	while (times--)
		faulty_guarded = times % 3;
	return 0;
}

[[gnu::used]] callback *const faulty_monitored[] = {faulty_ask, faulty_store_guarded, faulty_load_guarded,
						    faulty_toggle_guarded};
