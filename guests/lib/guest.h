/* The library for bare-metal 64-bit guests (docs/test-guests.md). */
#pragma once

#include "apic.h"
#include "boot.h"
#include "clock.h"
#include "console.h"
#include "hypervisor.h"
#include "smp.h"
#include "text.h"
#include "traps.h"
#include "x86.h"

/* The program. It starts in ring 0 with interrupts off and the local APIC on, and returns the domain's status. */
int guest_main(void);
