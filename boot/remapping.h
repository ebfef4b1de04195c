/* Turns on the IOMMU, and builds its tables. Without one, each of these does as little as it can. */
#pragma once

#include "dmar.h"
#include "host/cpu.h"
#include "memory_map.h"

#define ANY_SOURCE UINT32_MAX

/* Blocks all DMA but the firmware's own, and every interrupt that has no route. PCI has been enumerated. */
void remapping_start(struct bytes dmar, const struct memory_map *map);
/* Gives a function its owner's table, of four levels. */
void remapping_attach(const struct pci_function *function, const uint64_t *table);
/*
 * Lets the function at `source` raise a vector. Returns the address of a message whose data is the vector, or 0 if no
 * message can name that CPU.
 */
uint32_t remapping_route(uint32_t vector, const struct cpu *cpu, uint32_t source);
