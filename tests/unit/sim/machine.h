/* What the simulation's parts share. */
#pragma once

#include "check.h"
#include "sim/sim.h"

#include <ucontext.h>

#define SIM_NEVER UINT64_MAX

struct sim_thread {
	ucontext_t context;
	void *private_bytes;
	uint32_t domain;
	uint32_t home;
};

extern struct sim_thread sim_threads[SVA_MAX_THREADS];
extern struct sim_domain sim_domains[SVA_MAX_DOMAINS];

/* machine.c */

uint32_t sim_this_thread(void);
void sim_make_context(ucontext_t *context, void (*entry)(void));
/* Lets about that much time pass. */
void sim_spend(uint64_t ticks);
/* Lets time pass until `time`, or until this CPU has an event. */
void sim_wait(uint64_t time);
enum sva_event sim_take_event(void);
void sim_raise(uint32_t cpu, enum sva_event event);
/* As a posted interrupt's notification. */
void sim_notify(uint32_t thread);

/* serial_line.c */

void line_init(uint64_t byte_time);
uint64_t line_next_tick(void);
void line_tick(void);

/* ram.c */

void ram_init(uint32_t count);
bool ram_is_bound(uint32_t domain, uint32_t unit_index);
bool ram_domain_has_units(uint32_t domain);
