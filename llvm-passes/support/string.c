/* Nothing here may copy or clear an aggregate: the compiler could turn that into a call to these very functions. */
#include "string.h"

#include <stdint.h>

#undef memcpy
#undef memmove
#undef memset

typedef uint64_t __attribute__((aligned(1), may_alias)) word_t;

static constexpr size_t WORD = sizeof(word_t);
static constexpr size_t BLOCK = 8 * WORD;

/* Ascends, so that memmove can use it when the destination starts below the source. */
void *memcpy(void *to, const void *from, size_t size)
{
	uint8_t *out = to;
	const uint8_t *in = from;

#pragma nounroll
	for (; size >= BLOCK; size -= BLOCK, out += BLOCK, in += BLOCK) {
#pragma unroll
		for (size_t at = 0; at < BLOCK; at += WORD)
			*(word_t *)(out + at) = *(const word_t *)(in + at);
	}
#pragma nounroll
	for (; size >= WORD; size -= WORD, out += WORD, in += WORD)
		*(word_t *)out = *(const word_t *)in;
#pragma nounroll
	for (size_t at = 0; at < size; at++)
		out[at] = in[at];
	return to;
}

void *memmove(void *to, const void *from, size_t size)
{
	uint8_t *out = to;
	const uint8_t *in = from;

	if ((uintptr_t)to - (uintptr_t)from >= size)
		return memcpy(to, from, size);

	for (; size >= WORD; size -= WORD)
		*(word_t *)(out + size - WORD) = *(const word_t *)(in + size - WORD);
#pragma nounroll
	for (; size > 0; size--)
		out[size - 1] = in[size - 1];
	return to;
}

void *memset(void *to, int value, size_t size)
{
	uint8_t *out = to;
	uint64_t pattern = (uint8_t)value * UINT64_C(0x0101010101010101);

#pragma nounroll
	for (; size >= BLOCK; size -= BLOCK, out += BLOCK) {
#pragma unroll
		for (size_t at = 0; at < BLOCK; at += WORD)
			*(word_t *)(out + at) = pattern;
	}
#pragma nounroll
	for (; size >= WORD; size -= WORD, out += WORD)
		*(word_t *)out = pattern;
#pragma nounroll
	for (size_t at = 0; at < size; at++)
		out[at] = (uint8_t)value;
	return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
	const uint8_t *a = left;
	const uint8_t *b = right;
	size_t at = 0;

	while (size - at >= WORD && *(const word_t *)(a + at) == *(const word_t *)(b + at))
		at += WORD;
	for (; at < size; at++) {
		if (a[at] != b[at])
			return a[at] - b[at];
	}
	return 0;
}
