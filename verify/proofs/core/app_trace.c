/* The tracer writes whole records, and only where its stream has room. */
OPTION("--unwind 3");

#include "hypapp_world.h"

#include "apps/trace.c"

static uint8_t ring[sizeof(struct record)];

struct span stream_room_span(const struct stream *, uint32_t offset, uint32_t size)
{
	check(trace.lock.held && offset + size <= stream_room(nullptr), "it fills only the room");
	/* The ring wraps at most once within a record. */
	return (struct span){ring, size == sizeof(ring) && either() ? 8 : size};
}

void stream_commit(const struct stream *, uint32_t size)
{
	check(trace.lock.held && size <= room && size % sizeof(struct record) == 0, "whole records are sent");
	room -= size;
}

PROOF(trace)
{
	any_hypapp_state(&trace.lock);
	trace.unsent = any_below(4) * sizeof(struct record);
	trace.had_reader = either();
	assume(trace.unsent <= room);
	trace_start();
	if (either())
		trace_stream_changed();
	else if (either())
		either() ? trace_launch() : trace_shutdown(END_EXIT);
	trace_exit(SVA_EXIT_HYPERCALL + any_below(SVA_EXIT_TRAP));
	trace_entry();
	check(trace_attend() || !connected || room - trace.unsent >= RESERVE_BYTES,
	      "a vCPU runs only with room to spare");
	check(!trace.lock.held, "the lock is released");
}
