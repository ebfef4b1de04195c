/*
 * The running domain's EPT. Boot made every table that its RAM can need and mapped them as arrays, so a change never
 * allocates and never walks. All addresses are in its RAM, and changes are made under its lock.
 */
#pragma once

#include "base.h"

void ept_map_unit(gpa_t address, uint32_t unit);
/* Leaves the TLBs to the caller. */
void ept_unmap_unit(gpa_t address);

/* For a domain with large pages. Some CPUs can run code only from a unit that is split into small ones. */
bool ept_is_executable(gpa_t address);
void ept_split_unit(gpa_t address, uint32_t unit, uint32_t table);

/* For a domain with small pages, which has a table for each unit. */
void ept_map_nothing(gpa_t address);
void ept_map_page(gpa_t address, uint32_t unit, uint64_t withheld);
bool ept_page_allows(gpa_t address, uint64_t access);
/* Needs no lock. Returns 0, which is never a guest's unit, where nothing is mapped. */
uint32_t ept_unit_at(gpa_t address);
