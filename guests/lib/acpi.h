#pragma once

#include "x86.h"

struct [[gnu::packed]] acpi_table {
	char signature[4];
	uint32_t length;
	uint8_t rest_of_header[28];
	uint8_t data[];
};

/* Null if there is no such table, or its checksum is wrong. */
const struct acpi_table *acpi_find(const char signature[4]);
