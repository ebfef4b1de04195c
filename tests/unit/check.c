#include "check.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct test_case *tests;

void check_register(struct test_case *test)
{
	test->next = tests;
	tests = test;
}

void check_fail(const char *file, int line, const char *format, ...)
{
	va_list arguments;

	printf("%s:%d: failed: ", file, line);
	va_start(arguments, format);
	vprintf(format, arguments); // NOLINT(clang-analyzer-valist.Uninitialized): it misses C23's va_start
	va_end(arguments);
	printf("\n");
	exit(1);
}

void check_between(const char *file, int line, const char *text, uint64_t value, uint64_t low, uint64_t high)
{
	if (value < low || value > high)
		check_fail(file, line, "%s is %" PRIu64 " (%#" PRIx64 "), not %" PRIu64 " to %" PRIu64, text, value,
			   value, low, high);
}

uint64_t random_below(uint64_t limit)
{
	return ((uint64_t)(uint32_t)mrand48() << 32 | (uint32_t)mrand48()) % limit;
}

int main(int argc, char **argv)
{
	srand48(argc > 2 ? strtol(argv[2], nullptr, 10) : 0);
	for (const struct test_case *test = tests; test && argc > 1; test = test->next) {
		if (strcmp(test->name, argv[1]) == 0) {
			test->run();
			return 0;
		}
	}
	printf("usage: %s TEST [SEED]\n", argv[0]);
	return 2;
}
