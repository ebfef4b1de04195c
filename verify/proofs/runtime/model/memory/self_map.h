/* Stands in for the runtime's header: a harness defines those that it reaches. self_map.c proves the real ones. */
#pragma once

#include "base.h"
#include "x86/registers.h"

uint64_t *self_map_page_entry(uintptr_t address);
uint64_t *self_map_directory_entry(uintptr_t address);
hpa_t self_map_physical(const volatile void *page);
