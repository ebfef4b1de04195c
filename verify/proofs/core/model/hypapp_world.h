/* What one hypapp calls, by the contracts that hypapp_helpers.c and the streams' proofs show. */
#pragma once

#include "hypapp_plan.h"
#include "locking.h"

#include "streams/stream.h"

#include <string.h>

#undef memcpy
#define memcpy(to, from, size) check(__CPROVER_w_ok(to, size) && __CPROVER_r_ok(from, size), "a copy stays in bounds")
#define hypapp_log(...)        (void)(logged = true)

static const struct spinlock *own_lock;
static bool logged, stopped, setting, connected;
static uint32_t room, input;

static inline void may_wait(void)
{
	check(!own_lock || !own_lock->held, "no thread waits under a lock");
}

const struct hypapp_choice *hypapp_choice(void)
{
	return &plan.chosen[0];
}

int64_t hypapp_setting(const char *, int64_t)
{
	return setting;
}

void hypapp_stop_domain(void)
{
	stopped = true;
}

void hypapp_alert(uint32_t vcpu)
{
	check(vcpu < this_domain.vcpu_count, "the vCPU exists");
}

void hypapp_alert_all(void)
{
}

/* Callers' buffers are uninitialised, and so hold any bytes already; only a word is cleared first. */
enum sva_status hypapp_read_physical(uint64_t, void *to, uint32_t size)
{
	may_wait();
	check(__CPROVER_w_ok(to, size), "the buffer holds what is read");
	if (size == sizeof(uint64_t))
		havoc(*(uint64_t *)to);
	return any_status();
}

bool stream_accept(const struct stream *)
{
	bool accepts = either();

	connected |= accepts;
	return accepts;
}

bool stream_is_open(const struct stream *)
{
	return connected;
}

uint32_t stream_room(const struct stream *)
{
	return connected ? room : 0;
}

static inline void any_hypapp_state(const struct spinlock *lock)
{
	any_vcpu();
	own_lock = lock;
	setting = either();
	connected = either();
	room = any_below(1 << 20);
	input = any_below(1 << 20);
}
