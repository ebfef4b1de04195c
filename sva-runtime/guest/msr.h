/* RDMSR and WRMSR. The runtime serves those that hold guest state or could mislead it; the rest are the core's. */
#pragma once

#include "base.h"

enum sva_exit_reason msr_read(void);
enum sva_exit_reason msr_write(void);
enum sva_status msr_fault(void);
