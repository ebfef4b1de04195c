/* A domain's console and its notices: queues in the memory that only it and the control thread map. */
#pragma once

#include <senka/sva.h>
#include <stdatomic.h>

enum {
	LINK_OUTPUT_SIZE = 16384,
	LINK_INPUT_SIZE = 8192,
	LINK_NOTICES = 64,
	LINK_LOG_LINES = 32, /* of its hypapps */
	LINK_LOG_LINE_SIZE = 160,
	LINK_CREDIT_STEP = 2048, /* input is credited to the host in these steps */
};

/* Counts of bytes, which wrap. One side adds and the other takes; the chipset's lock makes a domain one side. */
struct link_positions {
	alignas(64) _Atomic uint32_t added;
	alignas(64) _Atomic uint32_t taken;
};

struct notice {
	const char *format;
	uint32_t number;
};

struct link {
	struct link_positions notice;
	struct link_positions log;
	struct link_positions output;
	struct link_positions input;
	_Atomic uint64_t blocked_vcpus; /* waiting for room in the output */
	atomic_bool input_arrived;
	uint32_t credited; /* the host may send input up to this position */
	_Atomic uint32_t log_lines_dropped;
	char log_lines[LINK_LOG_LINES][LINK_LOG_LINE_SIZE];
	struct notice notices[LINK_NOTICES];
	uint8_t output_bytes[LINK_OUTPUT_SIZE];
	uint8_t input_bytes[LINK_INPUT_SIZE];
};

static_assert(sizeof(struct link) <= SVA_LINK_SIZE);

static inline struct link *link_of(uint32_t domain)
{
	return (struct link *)(SVA_LINKS + domain * SVA_LINK_SIZE);
}

static inline uint32_t link_count(const struct link_positions *positions)
{
	return positions->added - positions->taken;
}
