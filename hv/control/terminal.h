/* The text on the host's screen: Senka's log and every console, each line behind its writer's name. */
#pragma once

#include <stdint.h>

enum {
	TERMINAL_LOG = 0 /* writes in the place of the control domain */
};

void terminal_init(void);
void terminal_write(uint32_t domain, uint8_t byte);
/* Shows the cursor in this domain's line. */
void terminal_focus(uint32_t domain);
/* Brings up to so many cells of the screen up to date. */
void terminal_draw(uint32_t cells);
bool terminal_is_drawn(void);
