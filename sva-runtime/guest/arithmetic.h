/* The results and flags of the decoder's operations. Needs no hardware. */
#pragma once

#include "guest/decode.h"

/* Returns what the first operand becomes. Both are taken at `size` bytes. */
uint64_t arithmetic(enum operation operation, uint32_t size, uint64_t first, uint64_t second, uint64_t *flags);

static inline bool arithmetic_keeps_first(enum operation operation)
{
	return operation == OP_CMP || operation == OP_TEST || operation == OP_BT;
}
