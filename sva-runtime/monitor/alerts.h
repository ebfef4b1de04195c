/* How an alert reaches the host past a core that would hide it, and takes effect. */
#pragma once

#include "monitor/image.h"

/* The core's way to the UART, which it shares with the alerts. */
void alert_line_write(uint32_t offset, uint32_t value);
/* Returns once the last bit has left the UART. */
void alert_announce(const struct alert *alert);
void alert_act(const struct alert *alert);
uint32_t alert_repeat(uint32_t index);
