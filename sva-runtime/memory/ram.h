/* The running domain's RAM: the core picks the units, and the runtime decides what they hold. */
#pragma once

#include "memory/frame.h"

/* What backs one unit of guest-physical addresses. */
struct binding {
	uint64_t released_in;  /* the last launch in which it was given up; there it no longer holds the image */
	_Atomic uint32_t unit; /* or 0; a large page is set here only once it holds its first contents */
	bool scrubbed;         /* when it was bound */
	bool pinned;           /* some page may be write-protected, so the running guest cannot give it up */
	uint16_t withheld;     /* the EPT rights that its new pages lack */
};

enum sva_status ram_bind(uint64_t address, uint32_t unit);
int32_t ram_release(uint64_t address);
enum sva_status ram_reclaim(uint32_t unit);
enum sva_status ram_scrub(uint32_t unit);

/* For a whole unit that the guest has posted for a device to write. */
int32_t ram_release_posted(gpa_t address);
/* For one that the running thread's domain owns, and no guest can reach. */
void ram_zero_unit(uint32_t unit);

/* Maps the page at an address in RAM, unless the core has yet to bind its unit. */
[[nodiscard]] bool ram_make_present(gpa_t address, bool executable);
/* For a present page or any unit, of a domain with small pages. Leaves the TLBs to the caller. */
enum sva_status ram_protect(gpa_t address, uint64_t size, uint16_t withheld);
/* Null where no RAM is present. Writes to a protected page go to a copy. Valid to the end of the page, until the next
 * ephemeral mapping. */
uint8_t *ram_map(gpa_t address, enum frame_access access);
