/* Runs the chosen cases. Each ends with a line "GROUP.CASE: ok" or "GROUP.CASE: failed"; any failure gives status 1. */
#include "case.h"

enum {
	MAX_REPORTED_FAILURES = 6
};

extern const struct test_case __start_cases[], __stop_cases[];

static const struct test_case *current;
static _Atomic unsigned failures;

void report(const char *format, ...)
{
	va_list arguments;

	printf("%s: ", current->name);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	printf("\n");
}

static void fail(const char *file, int line, uint64_t value, uint64_t low, uint64_t high, const char *format,
		 va_list arguments)
{
	if (++failures > MAX_REPORTED_FAILURES)
		return;
	printf("%s:%d: got %#lx, expected %#lx", file, line, value, low);
	if (high != low)
		printf(" to %#lx", high);
	vprintf(format, arguments);
	printf("\n");
}

void check_within(const char *file, int line, uint64_t value, uint64_t low, uint64_t high, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (value < low || value > high)
		fail(file, line, value, low, high, format, arguments);
	va_end(arguments);
}

void check_equal(const char *file, int line, uint64_t value, uint64_t expected, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (value != expected)
		fail(file, line, value, expected, expected, format, arguments);
	va_end(arguments);
}

bool is_all_zeros(uint64_t address, uint64_t size)
{
	uint64_t words = size / 8;
	bool equal;

	asm volatile("repe scasq" : "=@ccz"(equal), "+D"(address), "+c"(words) : "a"(0UL) : "memory");
	return equal;
}

void fill_memory(uint64_t address, uint64_t size, uint64_t word)
{
	uint64_t words = size / 8;

	asm volatile("rep stosq" : "+D"(address), "+c"(words) : "a"(word) : "memory");
}

/* Starts from 1. */
uint32_t adler32(uint32_t sum, uint8_t byte)
{
	enum {
		MODULUS = 65521
	};
	uint32_t low = ((sum & 0xffff) + byte) % MODULUS;

	return ((sum >> 16) + low) % MODULUS << 16 | low;
}

static bool run_matching(const char *name)
{
	bool found = false;
	bool passed = true;

	for (current = __start_cases; current < __stop_cases; current++) {
		if (!item_is(name, current->group) && !item_is(name, current->name))
			continue;
		found = true;
		failures = 0;
		current->run();
		interrupts_off();
		report("%s", failures ? "failed" : "ok");
		passed &= !failures;
	}
	if (!found)
		fatal("no case or group is called %.*s", (int)item_length(name), name);
	return passed;
}

int guest_main(void)
{
	bool passed = true;

	if (!option("run"))
		fatal("the command line needs run=GROUP or run=GROUP.CASE");
	for (const char *name = option("run"); name; name = item_next(name))
		passed &= run_matching(name);
	return !passed;
}
