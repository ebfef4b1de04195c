#pragma once

#include <stddef.h>
#include <stdint.h>

#define LIKELY(condition)   __builtin_expect(!!(condition), true)
#define UNLIKELY(condition) __builtin_expect(!!(condition), false)
/* Keeps a rare path out of the vCPU loop, where it would cost every exit registers and spills. */
#define OUT_OF_LINE __attribute__((noinline))

#define BIT(index)                          (1ULL << (index))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

/* For the core's own mistakes only: nothing that a guest or the host sends may reach a failing one. */
static inline void require(bool condition)
{
	if (UNLIKELY(!condition))
		__builtin_trap();
}

/* What lies at an address that the CLI or the runtime gave. */
static inline void *window_at(uint32_t address)
{
	return (void *)(uintptr_t)address;
}

static inline uint64_t min(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* `bits` is not 0. */
static inline uint32_t lowest_bit(uint64_t bits)
{
	return (uint32_t)__builtin_ctzll(bits);
}

static inline uint32_t to_bcd(uint32_t value)
{
	return value % 10 | value / 10 % 10 << 4 | value / 100 % 10 << 8 | value / 1000 % 10 << 12;
}

static inline uint32_t from_bcd(uint32_t bcd)
{
	return (bcd & 15) + (bcd >> 4 & 15) * 10 + (bcd >> 8 & 15) * 100 + (bcd >> 12 & 15) * 1000;
}
