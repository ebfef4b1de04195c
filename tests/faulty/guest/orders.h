/* The guest's side of ../protocol.h. */
#pragma once

#include <case.h>

#include "../protocol.h"

/* Flags, by which two vCPUs or domains keep step. */
enum flag {
	FLAG_VICTIM_READY,
	FLAG_ATTACKS_OVER,
	FLAG_CPU_HELD,
	FLAG_CPU_LET_GO,
};

/* In the order of system.toml. */
enum {
	OWN_DOMAIN = 1,
	VICTIM_DOMAIN = 2
};

int64_t order(enum faulty_hypercall number, uint64_t first, uint64_t second, uint64_t third);
int64_t core_do(enum faulty_action action, uint64_t a, uint64_t b);
void core_plan(enum faulty_action action, uint64_t a, uint64_t b);
void core_intercept(enum sva_exit_reason reason, uint64_t reply);
uint32_t own_thread(void);
uint32_t thread_of_vcpu(unsigned index);
void await_flag(enum flag flag);

/* Waits until the thread's plan has been carried out. */
struct faulty_outcome outcome_of(uint32_t thread);

#define CHECK_RESULTS(thread, ...)                                                            \
	do {                                                                                  \
		const int64_t expected_[] = {__VA_ARGS__};                                    \
		const struct faulty_outcome outcome_ = outcome_of(thread);                    \
		for (unsigned i_ = 0; i_ < COUNT(expected_); i_++)                            \
			CHECK_EQUAL(outcome_.results[i_], expected_[i_], "from step %u", i_); \
	} while (0)

/* This domain's canary in the upper half, and `low` in the other. */
uint64_t canary_with(uint32_t low);
/* For the storm: keeps a chain posted between canaries, and one for a whole unit. False if they have been harmed. */
bool keep_buffers_posted(uint64_t disposable_unit);
/* The start of one of the 2 MiB units that the program leaves free. */
uint64_t spare_unit(unsigned index);
