/* The firmware's DMAR table (VT-d, "BIOS Considerations"). Needs no hardware. */
#pragma once

#include "host_pci.h"

enum dmar_type {
	DMAR_UNIT,     /* DRHD */
	DMAR_RESERVED, /* RMRR: memory in which the firmware keeps a device at work */
};

/* Offsets. */
enum {
	DMAR_FLAGS = 37,
	DMAR_SEGMENT = 6,
	DMAR_BASE = 8,
	DMAR_LIMIT = 16,
};

/* The next structure of that type, or the first after an empty one. Empty at the end. */
struct bytes dmar_next(struct bytes dmar, enum dmar_type type, struct bytes previous);
/* Whether some structure of that type applies to the function. */
bool dmar_covers(struct bytes dmar, enum dmar_type type, const struct pci_function *function);

#define FOR_EACH_STRUCTURE(name, dmar, type) for (struct bytes name = {}; ((name) = dmar_next(dmar, type, name)).size;)
