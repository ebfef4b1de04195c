/* Records each exit that reaches the core, for cli/senka/apps/trace.py to write out. A slow reader slows the guest. */
#include "base/spinlock.h"
#include "hypapp/hypapp.h"
#include "hypapp/layout.h"
#include "streams/stream.h"

#include <string.h>

/* Beside the reasons of exits. */
enum {
	RECORD_CLOCK = 0x80, /* first in a connection; value: ticks in a second */
	RECORD_LAUNCH,
	RECORD_SHUTDOWN, /* value: an end_reason */
};

struct record {
	uint64_t start;
	uint64_t end; /* at the next entry */
	uint64_t address;
	uint64_t value;
	uint32_t kind;
	uint32_t vcpu;
};

enum : uint32_t {
	BATCH_BYTES = 8192,
	/* What all vCPUs can add before they are held. */
	RESERVE_BYTES = 8 * sizeof(struct record) * SVA_MAX_VCPUS,
};

SVA_DOMAIN_PRIVATE static struct {
	struct spinlock lock;
	uint32_t unsent; /* written to the stream, and not committed: each commit wakes the control thread */
	bool had_reader;
	atomic_bool holds_vcpus;
} trace;

SVA_THREAD_PRIVATE static struct record last_exit;

static const struct stream *stream(void)
{
	return &hypapp_choice()->stream;
}

static void send_batch(void)
{
	if (trace.unsent && stream_is_open(stream()))
		stream_commit(stream(), trace.unsent);
	trace.unsent = 0;
}

static void append(const struct record *record)
{
	if (stream_room(stream()) < trace.unsent + sizeof(*record))
		return;
	for (uint32_t done = 0; done < sizeof(*record);) {
		struct span span = stream_room_span(stream(), trace.unsent, sizeof(*record) - done);

		memcpy(span.bytes, (const uint8_t *)record + done, span.size);
		done += span.size;
		trace.unsent += span.size;
	}
}

static bool must_hold(void)
{
	if (stream_is_open(stream()))
		return stream_room(stream()) < trace.unsent + RESERVE_BYTES;
	return !trace.had_reader && hypapp_setting("wait", false);
}

static void mark(uint32_t kind, uint64_t value)
{
	uint64_t now = clock_now();

	append(&(struct record){.start = now, .end = now, .value = value, .kind = kind});
	send_batch();
}

static void trace_stream_changed(void)
{
	spin_lock(&trace.lock);
	if (stream_accept(stream())) {
		trace.unsent = 0;
		trace.had_reader = true;
		mark(RECORD_CLOCK, sva_system.tsc_hz);
	}

	bool lets_go = !must_hold() && atomic_exchange(&trace.holds_vcpus, false);

	spin_unlock(&trace.lock);
	if (lets_go)
		hypapp_alert_all();
}

static void mark_with_lock(uint32_t kind, uint64_t value)
{
	spin_lock(&trace.lock);
	mark(kind, value);
	spin_unlock(&trace.lock);
}

static void trace_launch(void)
{
	mark_with_lock(RECORD_LAUNCH, 0);
}

static void trace_shutdown(enum end_reason reason)
{
	mark_with_lock(RECORD_SHUTDOWN, reason);
}

static void trace_start(void)
{
	last_exit.kind = 0;
	hypapp_alert(this_vcpu);
}

static bool trace_attend(void)
{
	spin_lock(&trace.lock);

	bool holds = must_hold();

	if (holds) {
		send_batch();
		trace.holds_vcpus = true;
	}
	spin_unlock(&trace.lock);
	return holds;
}

/* The reader knows which fields each reason has. */
static void trace_exit(enum sva_exit_reason reason)
{
	last_exit = (struct record){clock_now(), 0, sva_exit.address, sva_exit.value, reason, this_vcpu};
	if (reason != SVA_EXIT_HALT)
		return;
	/* So that the trace of a quiet guest is up to date. */
	spin_lock(&trace.lock);
	send_batch();
	spin_unlock(&trace.lock);
}

static void trace_entry(void)
{
	if (!last_exit.kind)
		return;
	last_exit.end = clock_now();
	spin_lock(&trace.lock);
	append(&last_exit);
	if (trace.unsent >= BATCH_BYTES)
		send_batch();

	bool holds = must_hold();

	spin_unlock(&trace.lock);
	last_exit.kind = 0;
	if (holds)
		hypapp_alert(this_vcpu);
}

HYPAPP(trace) = {
	.launch = trace_launch,
	.shutdown = trace_shutdown,
	.stream_changed = trace_stream_changed,
	.start = trace_start,
	.exit = trace_exit,
	.entry = trace_entry,
	.attend = trace_attend,
};
