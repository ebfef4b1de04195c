/* Brings up the CPUs. */
#pragma once

#include "acpi.h"

/* Chooses the local APIC's mode, and returns its page. */
uint64_t processors_choose_apic(uint32_t without);
/* Makes each CPU's idle thread and starts the others, which wait for processors_enter_core(). */
void processors_start(const struct acpi *acpi, uint64_t low_page);
[[noreturn]] void processors_enter_core(void);
/* From entry.S. */
[[noreturn]] void secondary_main(void);
