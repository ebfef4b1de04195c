/* The core's C library, byte by byte, so that each access is checked. */
#pragma once

#include <stddef.h>

void *memcpy(void *to, const void *from, size_t size);

#define memmove(to, from, size) move_down(to, from, size)
#define memcmp(a, b, size)      differ(a, b, size)

/* Right only where `to` lies below `from`. */
static inline void move_down(uint8_t *to, const uint8_t *from, size_t size)
{
	check(to <= from, "bytes move down");
	for (size_t i = 0; i < size; i++)
		to[i] = from[i];
}

static inline bool differ(const char *a, const char *b, size_t size)
{
	bool different = false;

	for (size_t i = 0; i < size; i++)
		different |= a[i] != b[i];
	return different;
}
