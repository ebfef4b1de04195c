#pragma once

/* Fails if a privileged instruction's encoding starts at any byte of the core's code. */
void scan_core_code(void);
