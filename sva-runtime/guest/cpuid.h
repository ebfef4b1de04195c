/* CPUID, from the table that boot made of the image's policy and the hardware. */
#pragma once

#include "threads/domain.h"

/* The four registers, without what depends on the vCPU. */
const uint32_t *cpuid_rule(const struct domain *domain, uint32_t leaf, uint32_t subleaf);
enum sva_exit_reason cpuid_exit(void);
