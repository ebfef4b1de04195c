/* The bulk disk, in PIO mode. Only this file picks its commands, and none of them starts DMA. */
#pragma once

#include "base.h"

/* Of its command block, from the boot bundle; 0 if there is none. */
extern uint16_t bulk_port;

enum sva_status bulk_transfer(uint32_t sector, uint32_t count, uint32_t buffer, uint8_t write);
