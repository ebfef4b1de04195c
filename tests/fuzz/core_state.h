/*
 * What the core expects to find in memory. The unit tests' simulated machine lives as long as its process, and a
 * fuzzer must start afresh thousands of times a second; so these fuzzers use its sections, and no scheduler.
 */
#pragma once

#include "domain.h"

extern uint64_t fuzz_now;

/* Clears all private variables, links and threads. Domain 1 has `vcpus`, and each further one has one. */
void core_state_reset(uint32_t guest_domains, uint32_t vcpus);
/* Makes that vCPU the calling thread. Only its thread-private variables are exchanged. */
void core_state_enter(uint32_t domain, uint32_t vcpu);
