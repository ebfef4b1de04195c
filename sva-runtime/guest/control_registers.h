/* Writes to CR0, CR4 and XCR0. */
#pragma once

#include "base.h"

enum sva_exit_reason control_register_exit(void);
enum sva_exit_reason control_register_set_xcr0(void);
