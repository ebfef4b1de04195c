/* The core's own state of the calling thread's domain, as CORE records. For its own thread, but where noted. */
#pragma once

#include "base/piece.h"
#include "transfer/frames.h"
#include "virtio/block/settings.h"

/* A record's place has the id in its lowest byte, the version in the next, and then the index. */
enum piece_id : uint8_t {
	/*                         index   part, when saving */
	PIECE_CHIPSET = 1,
	PIECE_VCPU,          /* its number */
	PIECE_DEVICE,        /* its slot */
	PIECE_CONSOLE_INPUT, /*        as console_carry() has it */
	PIECE_DISK_BLOCK,    /* its slot  the overlay's slot */
};

/* Of the slot's devices, while the domain is down, and else of its launch's. */
bool state_has_device(uint32_t slot);
/* Null for any other device. */
const struct block_settings *state_ephemeral_disk(uint32_t slot);

/* Before the first piece that is loaded, or that is saved from suspended vCPUs. */
void state_begin(void);
/* The one record, with room for PIECE_SIZE bytes. */
struct sva_record *state_record(void);
/* Both may sleep. This fills the record, and returns it, or null if the state is not sound. */
struct sva_record *state_save(enum piece_id id, uint32_t index, uint32_t part);
enum cause state_load(void);
/* Whether all that a domain cannot run without has been loaded. */
bool state_is_complete(void);
