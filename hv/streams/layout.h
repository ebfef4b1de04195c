/* What the CLI tells the core of streams, and what their two ends share. cli/senka/streams.py has the same. */
#pragma once

#include "base/util.h"

#include <senka/sva.h>
#include <stdatomic.h>

enum : uint32_t {
	STREAM_TABLE_ADDRESS = SVA_REGIONS + 0x20000, /* in the control domain */
	STREAM_HEADER_SIZE = SVA_PAGE_SIZE,
	STREAM_KINDS = 64,
};

/* Constant. Each end has its own. */
struct stream {
	uint32_t address; /* of the header, which the ring to the host and the ring from it follow */
	uint32_t size;    /* of each ring; a power of two, and whole sectors */
	uint32_t sector;  /* where the bulk disk has copies of both rings */
	uint8_t domain;
	uint8_t kind; /* its name within the domain */
	uint8_t slot; /* the device that uses it, or 0 for the domain's own thread */
	uint8_t reserved;
};

struct stream_table {
	uint16_t first[SVA_MAX_DOMAINS + 2]; /* domain N has the streams from first[N] up to first[N + 1] */
	struct stream streams[];
};

/* Counts of bytes in this connection, which wrap. */
struct stream_positions {
	alignas(64) _Atomic uint32_t added;
	alignas(64) _Atomic uint32_t taken;
};

/* While `accepted` differs from `connection`, the host's end leaves the positions and the rings alone. */
struct stream_header {
	struct stream_positions output;
	struct stream_positions input;
	_Atomic uint32_t connection; /* odd while the host has it open */
	_Atomic uint32_t accepted;

	/* The carrier's own. */
	uint32_t sent;      /* output up to here has left; it is taken when the host has read it */
	uint32_t announced; /* the host has input up to here on the bulk disk */
	uint32_t credited;  /* it knows that input is taken up to here */
	uint8_t tag;
	bool confirmed; /* it knows that the connection was accepted */
};

static inline const struct stream_table *stream_table(void)
{
	return window_at(STREAM_TABLE_ADDRESS);
}

static inline struct stream_header *stream_header(const struct stream *stream)
{
	return window_at(stream->address);
}

static inline uint8_t *stream_rings(const struct stream *stream)
{
	return window_at(stream->address + STREAM_HEADER_SIZE);
}

/* Each end reports what it has read in steps of this size. */
static inline uint32_t stream_credit_step(const struct stream *stream)
{
	return stream->size / 4;
}
