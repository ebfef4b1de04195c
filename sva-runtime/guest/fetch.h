/* The instruction at the guest's RIP. Its bytes are guest memory, so only the runtime may read them. */
#pragma once

#include "guest/decode.h"

enum fetch_outcome {
	FETCH_DECODED,
	FETCH_UNSUPPORTED,
	FETCH_UNMAPPED, /* the guest has changed its page tables since the CPU fetched it */
};

enum fetch_outcome fetch_instruction(struct instruction *instruction);
/* Where in its page the memory operand starts. */
uint64_t fetch_operand_offset(const struct instruction *instruction);
