#include "orders.h"

int64_t order(enum faulty_hypercall number, uint64_t first, uint64_t second, uint64_t third)
{
	int64_t result;

	asm volatile("vmcall" : "=a"(result) : "a"((uint64_t)number), "b"(first), "c"(second), "d"(third) : "memory");
	return result;
}

int64_t core_do(enum faulty_action action, uint64_t a, uint64_t b)
{
	return order(FAULTY_DO, action, a, b);
}

void core_plan(enum faulty_action action, uint64_t a, uint64_t b)
{
	order(FAULTY_PLAN, action, a, b);
}

void core_intercept(enum sva_exit_reason reason, uint64_t reply)
{
	order(FAULTY_INTERCEPT, reason, reply, 0);
}

uint32_t own_thread(void)
{
	return core_do(DO_FIND_SELF, 0, 0);
}

uint32_t thread_of_vcpu(unsigned index)
{
	return core_do(DO_FIND_THREAD, OWN_DOMAIN, index);
}

void await_flag(enum flag flag)
{
	while (!core_do(DO_TEST_FLAG, flag, 0))
		sleep_us(100);
}

struct faulty_outcome outcome_of(uint32_t thread)
{
	union {
		struct faulty_outcome outcome;
		uint64_t words[sizeof(struct faulty_outcome) / 8];
	} copy;

	CHECK(SPIN_UNTIL(order(FAULTY_OUTCOME, thread, 0, 0), PATIENCE_US / 10), "that the plan was carried out");
	for (unsigned i = 0; i < COUNT(copy.words); i++)
		copy.words[i] = order(FAULTY_OUTCOME, thread, i, 0);
	return copy.outcome;
}

uint64_t canary_with(uint32_t low)
{
	static uint64_t canary;

	if (!canary)
		canary = (uint64_t)CANARY_PREFIX << 8 | option_number("domain", OWN_DOMAIN);
	return canary << 32 | low;
}

uint64_t spare_unit(unsigned index)
{
	const struct range spare = spare_ram();

	if ((index + 1) * LARGE_PAGE_SIZE > spare.size)
		fatal("this needs more RAM");
	return spare.base + index * LARGE_PAGE_SIZE;
}
