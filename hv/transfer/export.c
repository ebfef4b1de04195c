/* Passes over a domain's RAM and its ephemeral disks while it runs, and then the last one, while it does not. */
#include "control/console.h"
#include "memory.h"
#include "outside/nbd.h"
#include "transfer/session.h"
#include "transfer/state.h"
#include "transfer/suspension.h"
#include "virtio/block/map.h"

enum : uint32_t {
	BREAK_US = 50, /* of work, between two looks at the host's events */
	RETRY_US = 200,
	STREAM_RETRY_US = 10000,
	PATIENCE_US = 30000000,
	THROTTLE_PERIOD_US = 10000,
	SLOTS_AT_ONCE = 1024,
};

SVA_DOMAIN_PRIVATE static struct {
	uint64_t break_at;
	uint32_t throttle; /* percent */
	uint64_t records;
	uint32_t drains;
	bool is_last_pass;
	bool has_ended;
} export;

/* Returns when it must be called again. */
static uint64_t throttle(void)
{
	if (!export.throttle)
		return NEVER;

	uint64_t now = clock_now(), period = clock_from_us(THROTTLE_PERIOD_US), start = now - now % period;
	uint64_t release_at = start + period * export.throttle / 100;

	domain_set_pause(this_domain.id, PAUSE_THROTTLE, now < release_at);
	return now < release_at ? release_at : start + period;
}

static bool take_break(void)
{
	if (clock_now() >= export.break_at) {
		throttle();
		domain_attend();
		sched_poll();
		export.break_at = clock_now() + clock_from_us(BREAK_US);
	}
	return session_goes_on();
}

static bool sleep_until(uint64_t deadline)
{
	port_flush();
	sched_sleep(min(min(deadline, throttle()), domain_attend()));
	return session_goes_on();
}

/* Each change of the stream wakes its borrower, but a wait among the thread's other duties may take that. */
static bool wait_for_stream(void)
{
	uint64_t start = clock_now();
	bool goes_on = session_goes_on() && sleep_until(start + clock_from_us(STREAM_RETRY_US));

	session.watch.waited += clock_now() - start;
	return goes_on;
}

static struct sva_record *await_room(void)
{
	struct sva_record *record = nullptr;

	while (take_break() && !(record = port_room()))
		wait_for_stream();
	return record;
}

static bool say(struct frame message)
{
	if (!await_room())
		return false;
	port_say(message, nullptr);
	return true;
}

/* Returns an sva_export_step, or 0 if the export has failed. */
static int32_t step(void)
{
	for (struct sva_record *record; (record = await_room());) {
		int32_t result = sva_export(record);

		if (result == SVA_EXPORT_RECORD) {
			export.has_ended = record->head.kind == SVA_RECORD_END;
			export.records++;
			port_send(record);
		}
		if (result > 0 && export.is_last_pass)
			this_domain.state->hold = HOLD_EXPORTED;
		if (result > 0)
			return result;
		if (result == SVA_UNBOUND)
			memory_back(sva_chain.unbound);
		else if (result != SVA_BUSY)
			session_fail(CAUSE_REFUSED);
	}
	return 0;
}

static bool send_piece(enum piece_id id, uint32_t index, uint32_t part)
{
	if (!await_room())
		return false;

	struct sva_record *record = state_save(id, index, part);

	if (!record)
		return session_goes_on() && session_fail(CAUSE_BAD_STATE);
	if (!record->head.size)
		return true;
	if (sva_export_own(record, record->head.place, record->head.size) != SVA_OK)
		return session_fail(CAUSE_REFUSED);
	export.records++;
	port_send(record);
	return true;
}

static bool send_overlay(uint32_t device, const struct block_overlay *overlay)
{
	uint32_t count = overlay->use->slots;

	for (uint32_t slot = 1; slot <= count; slot++) {
		bool is_due = !session.opened.sent_disks || overlay->origins[slot - 1] & BLOCK_CHANGED;

		if ((is_due && !send_piece(PIECE_DISK_BLOCK, device, slot)) ||
		    (slot % SLOTS_AT_ONCE == 0 && !take_break()))
			return false;
	}
	return true;
}

static bool send_overlays(void)
{
	for (uint32_t slot = 0; slot < SVA_MAX_DEVICES; slot++) {
		const struct block_settings *disk = state_ephemeral_disk(slot);

		if (disk && !send_overlay(slot, &disk->overlay))
			return false;
	}
	session.opened.sent_disks = true;
	return true;
}

static bool begin(void)
{
	uint32_t obstacles = slot_obstacles();

	export.throttle = 0;
	export.is_last_pass = export.has_ended = false;
	session.opened.work -= sched_cpu_ticks(this_thread);
	if (obstacles)
		return session_fail(obstacles & SLOT_HAS_HYPAPPS ? CAUSE_HYPAPPS : CAUSE_REFUSED);
	if (this_domain.state->launches != session.opened.launches)
		return session_fail(CAUSE_ENDED);
	if (this_domain.state->hold)
		return session_fail(CAUSE_MALFORMED);
	session.opened.begun = session.opened.begun || step();
	return session_goes_on();
}

static bool pass(void)
{
	uint64_t start = clock_now();
	int32_t result;

	export.records = 0;
	if (!send_overlays())
		return false;
	while ((result = step()) != SVA_EXPORT_PASS_DONE)
		if (!result)
			return false;
	return say((struct frame){.kind = FRAME_PASSED, .a = export.records, .b = clock_now() - start});
}

void export_passes(void)
{
	const struct frame *order = &session.frame;

	if (begin() && (order->c < 100 || session_fail(CAUSE_MALFORMED))) {
		export.throttle = (uint32_t)order->c;
		for (uint64_t count = 0; count < order->a && pass() && export.records > order->b; count++)
			continue;
		export.throttle = 0;
		say((struct frame){.kind = FRAME_DONE});
	}
	domain_set_pause(this_domain.id, PAUSE_THROTTLE, false);
	session.opened.work += sched_cpu_ticks(this_thread);
}

static bool is_lasting_disk(uint32_t slot)
{
	return device_layout(slot)->kind == KIND_BLOCK && device_layout(slot)->outside;
}

static void set_drain(uint32_t number)
{
	nbd_drain = number;
	for (uint32_t slot = 0; slot < SVA_MAX_DEVICES; slot++) {
		if (is_lasting_disk(slot)) {
			domain_set_pause(this_domain.id, PAUSE_DRAIN, number);
			virtio_signal(this_domain.id, slot);
		}
	}
}

static bool disks_are_drained(void)
{
	for (uint32_t slot = 0; slot < SVA_MAX_DEVICES; slot++)
		if (is_lasting_disk(slot) && !nbd_is_drained(device_layout(slot), sva_devices[slot].running))
			return false;
	return true;
}

static bool wait_a_moment(uint64_t since)
{
	if (clock_now() - since > clock_from_us(PATIENCE_US))
		return session_fail(CAUSE_STALLED);
	return sleep_until(clock_now() + clock_from_us(RETRY_US));
}

/* The guest still runs, so that no wait for the host is part of its downtime. */
static bool prepare(void)
{
	uint64_t start = clock_now();

	set_drain(++export.drains);
	while (!disks_are_drained() && wait_a_moment(start))
		continue;
	while (!port_is_drained() && wait_for_stream())
		continue;
	return session_goes_on();
}

static bool suspend(void)
{
	session.watch = (struct stopwatch){.start = clock_now()};
	domain_set_pause(this_domain.id, PAUSE_SUSPEND, true);
	while (!suspension_is_complete())
		if (!wait_a_moment(session.watch.start))
			return false;
	return say((struct frame){.kind = FRAME_SUSPENDED});
}

static bool send_own_state(void)
{
	state_begin();
	for (uint32_t part = CONSOLE_PARTS; part--;)
		send_piece(PIECE_CONSOLE_INPUT, 0, part);
	send_piece(PIECE_CHIPSET, 0, 0);
	for (uint32_t index = 0; index < this_domain.vcpu_count; index++)
		send_piece(PIECE_VCPU, index, 0);
	for (uint32_t slot = 0; slot < SVA_MAX_DEVICES; slot++)
		if (state_has_device(slot))
			send_piece(PIECE_DEVICE, slot, 0);
	return !session.failed && send_overlays();
}

void export_finish(void)
{
	export.is_last_pass = begin() && prepare() && suspend() && send_own_state();
	while (export.is_last_pass && !export.has_ended && step())
		continue;

	uint64_t ticks = clock_now() - session.watch.start;

	session.opened.work += sched_cpu_ticks(this_thread);
	if (!session.failed)
		port_say((struct frame){.kind = FRAME_FINISHED,
					.a = ticks,
					.b = ticks - session.watch.waited,
					.c = session.opened.work},
			 nullptr);
	set_drain(0);
	if (!this_domain.state->hold)
		domain_set_pause(this_domain.id, PAUSE_SUSPEND, false);
}
