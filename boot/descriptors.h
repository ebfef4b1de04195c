/* The host's GDT, IDT and task-state segments. */
#pragma once

#include "host/cpu.h"

void descriptors_build(void);
void descriptors_load(struct cpu *cpu);
