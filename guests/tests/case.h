/* A test case is a function that the command line names: run=GROUP or run=GROUP.CASE, with commas between several. */
#pragma once

#include <guest.h>

struct test_case {
	const char *group;
	const char *name;
	void (*run)(void);
};

#define CASE(group, name)                                                                            \
	static void group##_##name(void);                                                            \
	[[gnu::used, gnu::section("cases")]] static const struct test_case case_##group##_##name = { \
		#group, #group "." #name, group##_##name};                                           \
	static void group##_##name(void)

/* A check that fails is reported, with the optional printf arguments, and the case goes on. */
#define CHECK_WITHIN(value, low, high, ...) \
	check_within(__FILE_NAME__, __LINE__, (uint64_t)(value), (uint64_t)(low), (uint64_t)(high), " " __VA_ARGS__)
#define CHECK_EQUAL(value, expected, ...) \
	check_equal(__FILE_NAME__, __LINE__, (uint64_t)(value), (uint64_t)(expected), " " __VA_ARGS__)
#define CHECK(condition, ...) CHECK_EQUAL((bool)(condition), true, __VA_ARGS__)
/* `statement` may be an assembly statement or a call. */
#define CHECK_RAISES(exception, statement, ...)               \
	do {                                                  \
		int raised_ = ATTEMPT(statement);             \
		CHECK_EQUAL(raised_, exception, __VA_ARGS__); \
	} while (0)

[[gnu::format(printf, 6, 7)]] void check_within(const char *file, int line, uint64_t value, uint64_t low, uint64_t high,
						const char *format, ...);
[[gnu::format(printf, 5, 6)]] void check_equal(const char *file, int line, uint64_t value, uint64_t expected,
					       const char *format, ...);
/* Prints "GROUP.CASE: TEXT", for the host to judge. */
[[gnu::format(printf, 1, 2)]] void report(const char *format, ...);

#define UNASSIGNED_PORT 0x1230
#define UNASSIGNED_MMIO 0xd0000000UL
/* Long enough for another vCPU to have its turn on a shared CPU. */
#define PATIENCE_US 100000

bool is_all_zeros(uint64_t address, uint64_t size);
void fill_memory(uint64_t address, uint64_t size, uint64_t word);
uint32_t adler32(uint32_t sum, uint8_t byte);
