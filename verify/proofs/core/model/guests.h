/* The system as the control thread sees it: one or two guests, in any phase. */
#pragma once

#include "links.h"

#include "domain.h"

struct thread threads[SVA_MAX_THREADS];
struct thread *this_thread;
struct domain domains[SVA_MAX_DOMAINS];

enum {
	CONTROL_THREAD = 1,
	VCPUS = 2,
};

static inline void any_guests(void)
{
	sva_system.domain_count = 2 + any_below(SVA_MAX_DOMAINS - 1);
	sva_system.domains[SVA_CONTROL_DOMAIN].thread = CONTROL_THREAD;
	this_thread = &threads[CONTROL_THREAD];
	for (uint32_t id = 1; id < SVA_MAX_DOMAINS; id++) {
		sva_system.domains[id].thread = CONTROL_THREAD + 1 + (id - 1) * (VCPUS + 1);
		sva_system.domains[id].vcpus = VCPUS;
		havoc(domains[id]);
		havoc(links[id]);
		assume((uint32_t)domains[id].phase <= DOMAIN_UP);
	}
}

static inline bool is_guest(uint32_t domain)
{
	return domain > SVA_CONTROL_DOMAIN && domain < sva_system.domain_count;
}
