/* The two halves of the exit protocol, which the world switch in gates.S calls. */
#pragma once

#include "base.h"

/* Serves an exit, or fills in the record that the core may see of it. */
enum sva_exit_reason exit_decode(void);
/* Gives the core's reply to the instruction that waits for it. */
enum sva_exit_reason exit_complete(uint64_t reply);
