#pragma once

#include "domain.h"

/* The calling thread's vCPU number, which is also its APIC id. */
extern uint32_t this_vcpu;

[[noreturn]] void vcpu_main(uint32_t index);

/*
 * Looks at all that other threads and the clock may want of this vCPU. No exit checks for that, so this must follow
 * every host event and every call that may have let another thread run. False once the vCPU has retired.
 */
bool vcpu_attend(void);
/* For a long job that cannot attend: sits out a pause. False if the domain is ending, so that the job should too. */
bool vcpu_obey_pause(void);
/* Sleeps until woken or until one of this vCPU's timers is due, then attends. */
bool vcpu_sleep(void);
/* Ends this domain, and this vCPU before its next instruction. */
void vcpu_end_domain(enum end_reason reason, uint8_t status);
