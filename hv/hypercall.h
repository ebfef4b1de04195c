#pragma once

#include <stdint.h>

/* Serves the hypercall in sva_exit, and returns the guest's RAX. */
uint64_t hypercall_handle(void);
