/* RAM: who owns it, who maps it, and when it may change hands. */
#pragma once

#include "threads/thread.h"

/*
 * The frame table: who owns each unit of RAM. A unit goes round
 *
 *     free -> guest (-> scratch) -> quarantined -> scrubbing -> free
 *
 * and keeps its owner until it is free again. Every call that fails changes nothing.
 */

enum frame_use : uint8_t {
	FRAME_RESERVED, /* Senka's own, the firmware's, or not RAM */
	FRAME_FREE,
	FRAME_GUEST,
	FRAME_QUARANTINED,
	FRAME_SCRUBBING,
	FRAME_SCRATCH, /* its owner's core may map it */
};

enum frame_access : uint8_t {
	FRAME_READ,
	FRAME_WRITE,
	FRAME_ACCESSES
};

struct frame {
	uint64_t freed_at;                   /* the flush epoch, while quarantined */
	uint16_t references[FRAME_ACCESSES]; /* one for each ephemeral mapping */
	enum frame_use use;
	uint8_t owner;
	bool scrubbed; /* while free; at boot none is */
};

extern struct frame *frames;
extern uint32_t frame_count;

enum sva_status frame_give(uint32_t unit, uint32_t domain, bool *scrubbed);
/* The window gets only scratch, and the runtime none. */
enum sva_status frame_get(uint32_t unit, uint32_t domain, enum frame_access access, bool for_window);
void frame_put(uint32_t unit, enum frame_access access);
/* For a guest's unit that its EPT no longer maps. Starts the shootdown, and returns its epoch. */
uint64_t frame_quarantine(uint32_t unit);
/*
 * For a unit that only the calling thread can reach, and that holds nothing which its new users may not see:
 * a free one holds zeros.
 */
void frame_set_use(uint32_t unit, enum frame_use use);
enum sva_status frame_release_scratch(uint32_t unit, uint32_t domain);
/* Starts one with no frame to wait for it, and returns its epoch. */
uint64_t frame_shoot_down(uint32_t domain);
enum sva_status frame_begin_scrub(uint32_t unit, uint32_t domain);
/* For a free unit that still holds what it did at boot. */
enum sva_status frame_begin_first_scrub(uint32_t unit, uint32_t domain);

/* Shootdowns by flush epochs. Nobody waits for one: a released frame stays in quarantine until its epoch has passed. */

/* Before this CPU uses any translation of the running thread's domain. */
void shootdown_note_domain(void);
/* Interrupts the other CPUs that may cache the domain's translations. Under the frame table's lock. */
uint64_t shootdown_start(uint32_t domain);
/* Flushes this CPU, if it has been asked to. */
void shootdown_serve(void);
bool shootdown_has_passed(uint64_t epoch);

/* There is no direct map. A thread reaches other memory through short-lived mappings that only it has. */

/* A unit of the running thread's domain, or null for any other. Valid until the next call here. */
uint8_t *ephemeral_map(uint32_t unit, enum frame_access access);
void ephemeral_drop_all(void);

/* One page that has no owner in the frame table, such as a launch image's. It is never cached. */
void *ephemeral_open_page(hpa_t page, enum frame_access access);
void ephemeral_close_page(void);

/*
 * The running domain's EPT. Boot made every table that its RAM can need and mapped them as arrays, so a change never
 * allocates and never walks. All addresses are in its RAM, and changes are made under its lock.
 */

void ept_map_unit(gpa_t address, uint32_t unit);
/* Leaves the TLBs to the caller. */
void ept_unmap_unit(gpa_t address);

bool ept_maps_unit(gpa_t address);
bool ept_logs_unit(gpa_t address);
/* Into small pages, which a domain with large ones needs to log writes, and on some CPUs to run code. */
bool ept_is_split(gpa_t address);
void ept_split_unit(gpa_t address, uint32_t table);
/*
 * Turns EPT_WRITE into EPT_WRITE_LOGGED or back, for the page of either size, and returns whether it had `from`.
 * `table` is the unit's, if it is split. Leaves the TLBs to the caller.
 */
bool ept_switch_write(gpa_t address, uint32_t table, uint64_t from);

/* For a domain with small pages, which has a table for each unit. */
void ept_map_nothing(gpa_t address);
void ept_map_page(gpa_t address, uint32_t unit, uint64_t withheld);
bool ept_page_allows(gpa_t address, uint64_t access);
/* Needs no lock. Returns 0, which is never a guest's unit, where nothing is mapped. */
uint32_t ept_unit_at(gpa_t address);

/* The running domain's RAM: the core picks the units, and the runtime decides what they hold. */

/* What backs one unit of guest-physical addresses. */
struct binding {
	uint64_t released_in;  /* the last launch in which it was given up; there it no longer holds the image */
	uint64_t swapped_in;   /* the launch in which it is swapped out */
	uint64_t hidden_at;    /* a flush epoch */
	uint8_t tag[16];       /* of what is swapped out */
	uint32_t exported_in;  /* the export that has its contents, but for the pages that are writable */
	uint32_t table;        /* while it is split */
	_Atomic uint32_t unit; /* or 0; a large page is set here only once it holds its first contents */
	bool scrubbed;         /* when it was bound */
	bool pinned;           /* some page may be write-protected, so the running guest cannot give it up */
	uint16_t withheld;     /* the EPT rights that its new pages lack */
};

static inline struct binding *ram_binding(gpa_t address)
{
	return (struct binding *)BINDINGS_BASE + address.raw / UNIT_SIZE;
}

static inline struct binding *ram_lock_binding(gpa_t address)
{
	lock_acquire(&self.domain->lock);
	return ram_binding(address);
}

static inline int32_t domain_unlock_with(int32_t result)
{
	return lock_release_with(&self.domain->lock, result);
}

static inline bool ram_is_swapped(const struct binding *binding)
{
	return binding->swapped_in && binding->swapped_in == self.domain->launch;
}

/* `posted` if the guest has posted all of it for a device to write, which stands for its hypercall. */
int32_t ram_release_unit(gpa_t at, bool posted);
/* For one that the running thread's domain owns, and no guest can reach. */
uint8_t *ram_map_own_unit(uint32_t unit);

/* Maps the page at an address in RAM, unless the core has yet to bind its unit. `use` is as in an EPT violation. */
[[nodiscard]] bool ram_make_present(gpa_t address, uint64_t use);
/* Whether what is not present in this unit would come as zeros. */
bool ram_starts_blank(gpa_t address);

/*
 * Says which pages of a unit have changed since an export last asked, and logs the next write to each. False, and
 * `changed` undefined, if none has. Leaves the TLBs to the caller.
 */
bool ram_take_changes(gpa_t start, uint32_t export, bool changed[PAGES_PER_UNIT]);
/* Back to large pages, if the domain has them. Under its lock. */
void ram_merge_pages(void);

/* For a present page or any unit, of a domain with small pages. Leaves the TLBs to the caller. */
enum sva_status ram_protect(gpa_t address, uint64_t size, uint16_t withheld);
/* Null where no RAM is present. Writes to a protected page go to a copy. Valid to the end of the page, until the next
 * ephemeral mapping. */
uint8_t *ram_map(gpa_t address, enum frame_access access);
/* The same for an address in RAM, which it makes present if it can. If not, it tells the core what to bind. */
uint8_t *ram_reach(gpa_t address, enum frame_access access);

/* The pages that the running domain shares: one EPT page table for each peer, which is part of that peer's EPT. */

/* SVA_UNBOUND: the guest could not reach that page either, without a fault. */
enum sva_status grant_give(uint64_t slot, gpa_t address, uint64_t writable);
/* SVA_BUSY while some CPU may still reach what the domain has revoked. */
enum sva_status grant_revoke(uint64_t slot);

/* These are under its lock. Whatever waits for a later shootdown also waits for the revokes. */
bool grant_holds(uint32_t unit);
void grant_revoke_all(void);
