#include "dmar.h"

enum {
	DMAR_STRUCTURES = 48,
	UNIT_FLAGS = 4,
	UNIT_INCLUDE_PCI_ALL = 1,
	UNIT_SCOPES = 16,
	RESERVED_SCOPES = 24,
	SCOPE_ENDPOINT = 1,
	SCOPE_HIERARCHY = 2,
	SCOPE_FIRST_BUS = 5,
	SCOPE_PATH = 6,
};

struct bytes dmar_next(struct bytes dmar, enum dmar_type type, struct bytes previous)
{
	uint64_t at = previous.size ? (uint64_t)(previous.start - dmar.start) + previous.size : DMAR_STRUCTURES;
	struct bytes structure;

	while ((structure = acpi_record(dmar, at, 2)).size && acpi_field(structure, 0, 2) != type)
		at += structure.size;
	return structure;
}

/* A path is a device and a function for each bridge on the way down, and for its end. */
static bool path_ends_at(struct bytes scope, const struct pci_function *function)
{
	for (uint64_t end = scope.size; end >= SCOPE_PATH + 2 && function; end -= 2, function = function->parent) {
		if (function->address % 256 != (scope.start[end - 2] << 3 | scope.start[end - 1]))
			return false;
		if (end == SCOPE_PATH + 2)
			return function->address >> 8 == scope.start[SCOPE_FIRST_BUS];
	}
	return false;
}

static bool scopes_cover(struct bytes structure, uint64_t at, const struct pci_function *function)
{
	for (struct bytes scope; (scope = acpi_record(structure, at, 1)).size; at += scope.size)
		for (const struct pci_function *above = function; above; above = above->parent)
			if (path_ends_at(scope, above) && (scope.start[0] == SCOPE_HIERARCHY ||
							   (scope.start[0] == SCOPE_ENDPOINT && above == function)))
				return true;
	return false;
}

bool dmar_covers(struct bytes dmar, enum dmar_type type, const struct pci_function *function)
{
	FOR_EACH_STRUCTURE(structure, dmar, type) {
		bool covers_the_rest = type == DMAR_UNIT && acpi_field(structure, UNIT_FLAGS, 1) & UNIT_INCLUDE_PCI_ALL;

		if (!acpi_field(structure, DMAR_SEGMENT, 2) &&
		    (covers_the_rest ||
		     scopes_cover(structure, type == DMAR_UNIT ? UNIT_SCOPES : RESERVED_SCOPES, function)))
			return true;
	}
	return false;
}
