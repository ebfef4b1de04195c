/* A fuzzer's input, taken field by field. */
#pragma once

#include <assert.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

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

/* A small number of either sign, at any scale: the values at which sums wrap and limits are met. */
static inline uint64_t take_edgy(struct input *input)
{
	uint64_t small = (uint64_t)(int64_t)(int8_t)take(input, 1), shift = take(input, 1);

	return shift < 128 ? small : small << shift % 64;
}

/* Replaces or moves one field of 1 to 8 bytes in a valid sample, which gets deeper than random bytes would. */
static inline void damage(struct input *input, void *sample, size_t size)
{
	uint8_t how = take(input, 1);
	size_t width = (size_t)1 << how % 4, offset = take(input, 2) * (how & 4 ? 1 : width) % (size - width + 1);
	uint64_t field = 0;

	if (how & 8)
		memcpy(&field, (char *)sample + offset, width);
	field += how & 16 ? take(input, width) : take_edgy(input);
	memcpy((char *)sample + offset, &field, width);
}

/* From nothing to 2^39, with every order of magnitude as likely. */
static inline uint64_t take_duration(struct input *input)
{
	uint64_t bytes = take(input, 2);

	return (bytes & UINT8_MAX) << (bytes >> 8) % 32;
}
