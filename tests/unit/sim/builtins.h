/* What the core gets in place of RDTSC and PAUSE. */
#pragma once

unsigned long sim_read_tsc(void);
void sim_pause(void);
