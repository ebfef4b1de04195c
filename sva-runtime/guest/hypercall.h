/* VMCALL. */
#pragma once

#include "base.h"

enum sva_exit_reason hypercall_exit(void);
/* Whether the hypercall being handled gives up the unit at this address. It does so once. */
[[nodiscard]] bool hypercall_use_release(gpa_t address);
