/* The guest state that VMX leaves in the CPU. The host uses none of it, so it switches with the thread, not the exit.
 */
#pragma once

#include "base.h"

void context_save(void);
void context_load(void);
/* Loads the state after power-up, but leaves XCR0 the host's. */
void context_reset(void);
void context_take_init(void);
