/* The control thread: the only user of the host's serial line. docs/management.md has the protocol. */
#pragma once

#include <stdint.h>

[[noreturn]] void control_main(void);

/* From any thread. */
void control_wake(void);
/* The domain has output, has made room for input, or has ended. */
void control_attend_to(uint32_t domain);
