/* What Senka's log says of real devices: who has which, and what the IOMMU blocks. */
#pragma once

#include <stdint.h>

/* SVA_EVENT_DMA_FAULT, on any thread. */
void passthrough_note_fault(void);

/* For the control thread: sends one line. False if none is due. */
bool passthrough_log_send(void);
/* When the next one is, if it is being held back; else NEVER. */
uint64_t passthrough_log_due(void);
