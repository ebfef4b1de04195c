/* The host's screen, keyboard and power, as the runtime offers them. */
#pragma once

#include <senka/sva.h>
#include <stddef.h>

enum {
	SIM_COLUMNS = 80,
	SIM_ROWS = 25
};

struct sim_panel {
	char screen[SIM_ROWS][SIM_COLUMNS];
	uint64_t cells_drawn;
	enum sva_power power; /* what the core has done */
	bool cannot_turn_off;
	bool lacks_uart;
};

extern struct sim_panel sim_panel;

/* Before sim_boot(). */
void sim_add_screen(void);
/* Without its trailing blanks; lasts until the next call. */
const char *sim_screen_row(uint32_t row);
bool sim_screen_has_row(const char *text);
void sim_press(const char *scan_codes);
