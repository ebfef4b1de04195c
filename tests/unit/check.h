/* A test is a function, run in a process of its own by `PROGRAM NAME`. The first failed check ends it. */
#pragma once

#include <stdint.h>

struct test_case {
	const char *name;
	void (*run)(void);
	struct test_case *next;
};

void check_register(struct test_case *test);
[[noreturn, gnu::format(printf, 3, 4)]] void check_fail(const char *file, int line, const char *format, ...);
void check_between(const char *file, int line, const char *text, uint64_t value, uint64_t low, uint64_t high);

static inline void check_equal(const char *file, int line, const char *text, uint64_t value, uint64_t expected)
{
	check_between(file, line, text, value, expected, expected);
}

#define TEST(name)                                                            \
	static void test_##name(void);                                        \
	[[gnu::constructor]] static void register_##name(void)                \
	{                                                                     \
		static struct test_case test = {#name, test_##name, nullptr}; \
		check_register(&test);                                        \
	}                                                                     \
	static void test_##name(void)

#define CHECK(condition)                ((condition) ? (void)0 : check_fail(__FILE__, __LINE__, "%s", #condition))
#define CHECK_BETWEEN(value, low, high) check_between(__FILE__, __LINE__, #value, value, low, high)
#define CHECK_EQUAL(value, expected)    check_equal(__FILE__, __LINE__, #value, value, expected)

/* The same sequence in every run, unless the program's second argument gives another seed. */
uint64_t random_below(uint64_t limit);
