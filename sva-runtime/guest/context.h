/* The guest state that VMX leaves in the CPU. The host uses none of it, so it switches with the thread, not the exit.
 */
#pragma once

#include "base.h"

void context_save(void);
void context_load(void);
/* Takes the saved vector registers out of the CPU, where the next domain could sample them after the barriers. */
void context_clear(void);
/* Loads the state after power-up, but leaves XCR0 the host's. */
void context_reset(void);
void context_take_init(void);
