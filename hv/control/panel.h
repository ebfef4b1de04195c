/* What someone at the machine has: its screen, its keyboard and its power. Only the control thread calls these. */
#pragma once

#include "control/serial.h"

#include <senka/sva.h>

void panel_init(void);
/* Sees each byte that is sent down the serial line. */
void panel_show(uint8_t channel, uint8_t value);
/* Gives what is typed, as if it had come up the line. False when there is no more. */
bool panel_receive(struct serial_byte *byte);
/* Stops every domain, lets the line drain, and then acts. SVA_POWER_STAY does nothing. */
void panel_request_power(enum sva_power action);
/* After each pass, with what serial_end() said. Returns when the next pass is due. */
uint64_t panel_serve(bool line_is_busy);
