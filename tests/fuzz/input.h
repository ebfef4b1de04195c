/* A fuzzer's input, taken field by field. */
#pragma once

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

struct input {
	const uint8_t *next;
	size_t left;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Little-endian. Past the end there are zeros. */
static inline uint64_t take(struct input *input, size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size && input->left; i++, input->left--)
		value |= (uint64_t)*input->next++ << 8 * i;
	return value;
}

/* Overwrites one field of 1 to 8 bytes in a valid sample, which gets deeper than random bytes would. */
static inline void damage(struct input *input, void *sample, size_t size)
{
	size_t offset = take(input, 2) % size, width = (size_t)1 << take(input, 1) % 4;

	for (size_t i = offset; i < offset + width && i < size; i++)
		((uint8_t *)sample)[i] = (uint8_t)take(input, 1);
}

/* From nothing to 2^39, with every order of magnitude as likely. */
static inline uint64_t take_duration(struct input *input)
{
	uint64_t bytes = take(input, 2);

	return (bytes & UINT8_MAX) << (bytes >> 8) % 32;
}
