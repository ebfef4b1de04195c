/* A vCPU of a domain with hypapps, and its plan, in a variable instead of at its fixed address. */
#pragma once

SHRINK(HYPAPP_MAX_CHOSEN, 2);
SHRINK(HYPAPP_MAX_SETTINGS, 2);
SHRINK(HYPAPP_NAME_SIZE, 4);
SHRINK(HYPAPP_IMAGE_RANGES, 1);

#include "identity.h"

#include "hypapp/hypapp.h"
#include "hypapp/layout.h"

static struct hypapp_plan plan;
static uint8_t copies[HYPAPP_COPIES_SIZE];

#define hypapp_plan()   (&plan)
#define hypapp_copies() copies

struct domain domains[SVA_MAX_DOMAINS];
struct thread *this_thread;

static inline void any_vcpu(void)
{
	any_identity();
	havoc(plan);
	__CPROVER_havoc_object(copies);
	havoc(sva_exit);
	havoc(domains[OWN_DOMAIN]);
	this_domain.state = &domains[OWN_DOMAIN];
	this_thread = &threads[FIRST_VCPU_THREAD];
}

static inline enum sva_status any_status(void)
{
	return -(int)any_below(1 - SVA_UNBOUND);
}

/* For a call that fills a buffer with whatever the guest likes. */
static inline enum sva_status fill(void *to, uint32_t size)
{
	check(__CPROVER_w_ok(to, size), "the buffer holds what is asked for");
	__CPROVER_havoc_object(to);
	return any_status();
}
