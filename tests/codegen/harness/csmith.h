/* Csmith's runtime without a C library. A program ends by handing every global to transparent_crc(). */
#pragma once

#include "harness.h"

#include <limits.h>

#define STATIC           static
#define UNDEFINED(value) (value)
#define FUNC_NAME(name)  (safe_##name)
#define LOG_INDEX
#define LOG_EXEC
#define UNSAFE_FLOAT
#include <csmith/safe_math.h>

#define transparent_crc(value, name, verbose) sva_output(value)
#define platform_main_begin()
#define platform_main_end(checksum, verbose)
#define crc32_gentab()
#define printf(...)

int main(void);

void core_main(void)
{
	sva_exit(main());
}
