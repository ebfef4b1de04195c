/* There is no direct map. A thread reaches other memory through short-lived mappings that only it has. */
#pragma once

#include "memory/frame.h"

/* A unit of the running thread's domain, or null for any other. Valid until the next call here. */
uint8_t *ephemeral_map(uint32_t unit, enum frame_access access);
/* The same for a unit of its scratch, in the window. Neither call displaces the other's mapping. */
uint8_t *ephemeral_map_scratch(uint32_t unit);
void ephemeral_drop_all(void);

/* One page that has no owner in the frame table, such as a launch image's. It is never cached. */
void *ephemeral_open_page(hpa_t page, enum frame_access access);
void ephemeral_close_page(void);
