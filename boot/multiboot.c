#include "multiboot.h"

enum {
	TAG_END = 0,
	TAG_MODULE = 3,
	TAG_MEMORY_MAP = 6,
	TAG_ACPI_OLD = 14,
	TAG_ACPI_NEW = 15
};
enum {
	HEADER_SIZE = 8,
	MEMORY_MAP_HEADER_SIZE = 16
};

struct tag {
	uint32_t type;
	uint32_t size;
	uint32_t words[];
};

struct multiboot multiboot_read(const void *information)
{
	struct multiboot found = {.information = {(uintptr_t)information, *(const uint32_t *)information}};
	const struct tag *tag;

	for (uint64_t at = HEADER_SIZE; at + HEADER_SIZE <= found.information.size; at += (tag->size + 7ULL) & ~7ULL) {
		tag = (const void *)((const char *)information + at);
		if (tag->type == TAG_END || tag->size < HEADER_SIZE)
			break;
		if (tag->type == TAG_MODULE) {
			found.module = (struct sva_range){tag->words[0], tag->words[1] - tag->words[0]};
		} else if (tag->type == TAG_MEMORY_MAP) {
			found.memory_map.entry_size = tag->words[0];
			found.memory_map.entries = &tag->words[2];
			found.memory_map.count = (tag->size - MEMORY_MAP_HEADER_SIZE) / tag->words[0];
		} else if (tag->type == TAG_ACPI_NEW || (tag->type == TAG_ACPI_OLD && !found.rsdp)) {
			found.rsdp = tag->words;
		}
	}
	return found;
}
