/* Counting the interrupts that each CPU takes. */
#pragma once

#include "case.h"

extern volatile unsigned taken[MAX_CPUS][256];

/* Clears the vector's counts, and installs a handler that counts and sends the EOI. */
void count_interrupts(uint8_t vector);
/* Gives pending interrupts the time to arrive. */
void open_interrupt_window(void);
