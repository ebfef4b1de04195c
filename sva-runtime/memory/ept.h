/*
 * The running domain's EPT. Boot made every table that its RAM can need and mapped them as arrays, so a change never
 * allocates and never walks. All addresses are in its RAM, and changes are made under its lock.
 */
#pragma once

#include "base.h"

/* Whether boot must give a domain with these launch flags a page table for each unit. */
bool ept_needs_page_tables(uint32_t launch_flags);

void ept_map_unit(gpa_t address, uint32_t unit);
/* Starts a unit that is then mapped page by page. */
void ept_map_nothing(gpa_t address);
void ept_map_page(gpa_t address, uint32_t unit);
void ept_allow_execution(gpa_t address, uint32_t unit);
/* Leaves the TLBs to the caller. */
void ept_unmap_unit(gpa_t address);
/* Needs no lock. Returns 0, which is never a guest's unit, where nothing is mapped. */
uint32_t ept_unit_at(gpa_t address);
