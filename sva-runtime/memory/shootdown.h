/* Shootdowns by flush epochs. Nobody waits for one: a released frame stays in quarantine until its epoch has passed. */
#pragma once

#include "base.h"

/* Before this CPU uses any translation of the running thread's domain. */
void shootdown_note_domain(void);
/* Interrupts the other CPUs that may cache the domain's translations. Under the frame table's lock. */
uint64_t shootdown_start(uint32_t domain);
/* Flushes this CPU, if it has been asked to. */
void shootdown_serve(void);
bool shootdown_has_passed(uint64_t epoch);
