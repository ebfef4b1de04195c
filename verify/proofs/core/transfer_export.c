/* An export that may fail at any step. Each pass of the runtime has one record or none. */
SHRINK(CONSOLE_PARTS, 1);
OPTION("--unwind 4");

#include "transfer_world.h"

#include "virtio/block/map.h"

#define clock_from_us(microseconds) 1024

#include "transfer/export.c"

uint32_t nbd_drain;
static struct sva_record record;
static bool is_held, has_sent;

void domain_set_pause(uint32_t, enum pause reason, bool holds)
{
	domain->paused = holds ? domain->paused | reason : domain->paused & ~reason;
}

bool sched_sleep(uint64_t)
{
	session.failed = true;
	return true;
}

uint64_t sched_cpu_ticks(const struct thread *)
{
	return any_time();
}

struct sva_record *port_room(void)
{
	return &record;
}

bool port_is_drained(void)
{
	return either();
}

void port_send(const struct sva_record *)
{
}

void port_flush(void)
{
}

void port_say(struct frame message, const void *)
{
	check(implies(message.kind == FRAME_FINISHED, record.head.kind == SVA_RECORD_END),
	      "only a whole export is finished");
}

void virtio_signal(uint32_t, uint32_t)
{
}

bool nbd_is_drained(const struct device_layout *, bool)
{
	return either();
}

bool suspension_is_complete(void)
{
	return either();
}

int32_t sva_export(struct sva_record *)
{
	bool is_last = domain->paused & PAUSE_SUSPEND;

	if (either())
		return SVA_DENIED;
	is_held |= is_last;
	record.head.kind = is_last ? SVA_RECORD_END : SVA_RECORD_RAM;
	has_sent = !has_sent;
	return has_sent || is_last ? SVA_EXPORT_RECORD : SVA_EXPORT_PASS_DONE;
}

enum sva_status sva_export_own(struct sva_record *, uint64_t, uint32_t)
{
	return either() ? SVA_OK : SVA_DENIED;
}

bool state_has_device(uint32_t slot)
{
	return slot == 1;
}

const struct block_settings *state_ephemeral_disk(uint32_t)
{
	return nullptr;
}

void state_begin(void)
{
}

struct sva_record *state_save(enum piece_id, uint32_t, uint32_t)
{
	static struct sva_record piece = {.head.size = 1};

	check(domain->paused & PAUSE_SUSPEND && nbd_drain, "devices are saved only while they stand still");
	return either() ? &piece : nullptr;
}

PROOF(export_finish)
{
	any_transfer();
	this_domain.vcpu_count = 1;
	export_finish();
	check(is_held == (domain->hold == HOLD_EXPORTED), "the core knows whether the runtime holds the domain");
	check(domain->paused == (is_held ? PAUSE_SUSPEND : 0) && !nbd_drain, "one that is not held runs on");
}

PROOF(export_passes)
{
	any_transfer();
	session.frame.a = 1;
	export_passes();
	check(!domain->paused && !is_held, "no throttle outlasts its passes");
}
