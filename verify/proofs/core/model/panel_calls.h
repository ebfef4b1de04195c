/* What the rest of the control thread sees of control/panel.c, which panel.c proves. */
#pragma once

#include "control/panel.h"

void panel_init(void)
{
}

void panel_show(uint8_t, uint8_t)
{
}

/* Its bytes are among those that serial_receive() may give. */
bool panel_receive(struct serial_byte *)
{
	return false;
}

void panel_request_power(enum sva_power)
{
}

uint64_t panel_serve(bool)
{
	return any_time();
}
