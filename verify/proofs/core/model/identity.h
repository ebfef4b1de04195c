/* The calling thread is a vCPU of domain 1. */
#pragma once

#include "machine.h"

#include "vcpu.h"

enum {
	OWN_DOMAIN = 1,
	FIRST_VCPU_THREAD = 4,
	MOST_VCPUS = 3,
};

struct thread threads[SVA_MAX_THREADS];
struct domain_identity this_domain;
uint32_t this_vcpu;

static inline void any_identity(void)
{
	this_domain.id = OWN_DOMAIN;
	this_domain.vcpu_count = 1 + any_below(MOST_VCPUS);
	this_domain.first_vcpu_thread = FIRST_VCPU_THREAD;
	this_domain.vcpus = &threads[FIRST_VCPU_THREAD];
	this_vcpu = any_below(this_domain.vcpu_count);
}
