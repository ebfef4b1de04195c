/* A domain's end of its console. All but the last three want the chipset's lock held. */
#pragma once

#include <stdint.h>

bool console_has_room(void);
void console_put(uint8_t byte);
uint32_t console_input_count(void);
uint8_t console_take_input(void);

/* Whether input is for the virtio console, and not the UART. */
bool console_is_virtio(void);
/* Asks that this vCPU be woken when there is room. False if there is some already. */
bool console_wake_on_room(void);
/* Whether input has come since the last call. The control thread alerts vCPU 0 when it does. */
bool console_input_arrived(void);
