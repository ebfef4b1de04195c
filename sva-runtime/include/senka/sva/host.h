/* The host's screen, keyboard and power. Part of senka/sva.h. */
#pragma once

enum sva_power {
	SVA_POWER_STAY,
	SVA_POWER_OFF,
	SVA_POWER_RESET,
};

/* Draws an ASCII character in one of the cells that sva_system counts. */
enum sva_status sva_screen_put(uint32_t column, uint32_t row, uint32_t character);
/* The PS/2 keyboard's next byte, or SVA_ABSENT. It raises no event. */
int32_t sva_keyboard_read(void);
/*
 * Turns the machine off or resets it. SVA_BUSY until every vCPU has retired and every unit is reclaimed.
 * SVA_ABSENT: the firmware does not say how to turn it off.
 */
enum sva_status sva_host_power(enum sva_power action);
