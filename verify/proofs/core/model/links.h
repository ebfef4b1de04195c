/* The consoles' rings, small, and in an array instead of at their fixed addresses. */
#pragma once

SHRINK(LINK_OUTPUT_SIZE, 4);
SHRINK(LINK_INPUT_SIZE, 4);
SHRINK(LINK_CREDIT_STEP, 2);
SHRINK(LINK_NOTICES, 2);
SHRINK(LINK_LOG_LINES, 2);
SHRINK(LINK_LOG_LINE_SIZE, 8);

#include "machine.h"

#include "control/link.h"

static struct link links[SVA_MAX_DOMAINS];

static inline struct link *mapped_link(uint32_t domain)
{
	check(domain > SVA_CONTROL_DOMAIN && domain < sva_system.domain_count, "the link is mapped");
	return &links[domain];
}

#define link_of(domain) mapped_link(domain)

static inline bool rings_are_valid(uint32_t domain)
{
	return link_count(&links[domain].output) <= LINK_OUTPUT_SIZE &&
	       link_count(&links[domain].input) <= LINK_INPUT_SIZE;
}
