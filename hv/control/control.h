/* The control thread: the only user of the host's serial line. docs/management.md has the protocol. */
#pragma once

#include <stdint.h>

[[noreturn]] void control_main(void);
/* On the control thread: tells the host, and serves it no further. */
[[noreturn]] void control_fail(const char *problem);

/* From any thread. */
void control_wake(void);
/* The domain has output, has made room for input, or has ended. */
void control_attend_to(uint32_t domain);
