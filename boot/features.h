/* Finds out what this CPU has, and settles the VMX controls. */
#pragma once

#include "base.h"

/* Zeros for a leaf that the CPU lacks. */
void features_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t out[4]);
/* On each further CPU in turn: hides from features_cpuid() what that one lacks, since threads move. */
void features_narrow(void);
/* Fills in `host`, or stops with one message that lists all that is missing. */
void features_probe(uint32_t without);
/* On each CPU, once the probe has passed: turns on what the runtime uses, and enters VMX operation. */
void features_enable(void *vmxon_page);
