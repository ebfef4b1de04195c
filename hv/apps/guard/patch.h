/*
 * Lets the guest write one site of its jump table. The other vCPUs wait while the writer runs that one instruction
 * with the site's pages writable, and nothing runs again before all of those pages have been checked.
 */
#pragma once

#include <senka/sva.h>

void patch_reset(void);
/* For a write to approved code. False if no site is there. */
bool patch_request(uint64_t address);
/* As a hypapp's `attend`. */
bool patch_attend(void);
/* At each exit. False if the instruction wrote what the table does not allow; `address` is then its site's. */
bool patch_follow(enum sva_exit_reason reason, uint64_t *address);
