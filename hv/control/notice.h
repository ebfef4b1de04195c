/* Lines in Senka's log from a domain's threads, for what its user must know and its guest may not say. */
#pragma once

#include <stdint.h>

/* Logs "senka: domain NAME: ...", once in a launch. `format` is a constant that takes at most this one number. */
void control_notice(const char *format, uint32_t number);
/* At each launch. */
void notice_reset(void);

/* For the control thread: sends the domain's next one. False if it has none. */
bool notice_send(uint32_t domain);
