/* Any piece, by its place; and a suspended vCPU, while others resume or end its domain. */
OPTION("--unwind 4");
UNWIND(thread_bit, 0, 9);

#include "virtio_world.h"
#include "waking.h"

#include "any_piece.h"
#include "virtio/block/settings.h"

#include <string.h>

static struct block_settings disk;

#undef memcmp
#define memcmp(a, b, size) any(int)
#define window_at(address) (&disk)

#include "transfer/state.c"
#include "transfer/suspension.c"

struct domain domains[SVA_MAX_DOMAINS];
struct session session;
static struct domain *const domain = &domains[OWN_DOMAIN];
static bool has_started;

static void carry_any(struct piece *piece)
{
	piece->used = any_below(piece->size + 1);
}

void chipset_carry(struct piece *piece)
{
	carry_any(piece);
}

void console_carry(struct piece *piece, uint32_t)
{
	carry_any(piece);
}

void virtio_carry(uint32_t slot, struct piece *piece)
{
	check(layouts[slot].kind != KIND_NONE, "only a device that is there is carried");
	carry_any(piece);
}

void block_overlay_load(const struct block_settings *settings, struct piece *)
{
	check(!settings->disk.readonly, "a read-only disk gets no block");
}

void block_overlay_save(const struct block_overlay *, struct piece *, uint32_t)
{
}

void console_drop_input(void)
{
}

void lapic_carry(struct piece *)
{
}

void msr_carry(struct piece *)
{
}

void lapic_resume(uint64_t elapsed)
{
	check(has_started && elapsed <= LONGEST_TIME, "clocks move on by a time that they can take");
}

void chipset_resume(uint64_t)
{
	check(this_vcpu == 0 && suspension.away, "the chipset's clock is right before any guest runs");
}

void virtio_resume(void)
{
}

void domain_wake(uint32_t)
{
}

void control_attend_to(uint32_t)
{
}

enum sva_status sva_vcpu_start(void)
{
	check(!(domain->paused & PAUSE_SUSPEND) && !suspension.waiting, "a vCPU starts only when it may");
	has_started = true;
	return SVA_OK;
}

bool sched_sleep(uint64_t)
{
	suspension.errand = 0;
	suspension.away = has_started || domain->ending ? 0 : suspension.away;
	domain->ending |= either();
	domain->paused = 0;
	return true;
}

PROOF(state_pieces)
{
	any_devices();
	this_domain.state = domain;
	domain->live = either();
	disk.disk.readonly = either();
	state_begin();
	havoc(state.record.head.place);
	state.record.head.size = any_below(PIECE_SIZE + 1);
	if (!state_load())
		check(state.piece.used == state.piece.size && state.piece.version == 1,
		      "all of a known version is read");
	check(!state_is_complete(), "no one piece is enough");
	state_save(any(uint8_t), any(uint32_t), 1);
}

PROOF(suspension)
{
	any_identity();
	this_domain.state = domain;
	domain->paused = either() ? PAUSE_SUSPEND : 0;
	havoc(sva_exit.tsc_offset);
	session.resuming = either();
	suspension.away = either();
	suspension.errand = either() ? BIT(this_vcpu) : 0;
	suspension.piece = &loaded;
	transfer_sit_out();
	check(has_started || domain->ending, "it comes back to run, or to retire");
	check(!suspension.away && !suspension.waiting, "and only with all the others");
}
