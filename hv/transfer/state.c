#include "transfer/state.h"

#include "control/console.h"
#include "devices/chipset.h"
#include "transfer/suspension.h"
#include "virtio/block/overlay.h"
#include "virtio/service.h"

#include <string.h>

/* The latest, of every id. All earlier ones must go on loading. */
enum {
	PIECE_VERSION = 1
};

SVA_DOMAIN_PRIVATE static struct {
	struct {
		struct sva_record_head head;
		uint8_t data[PIECE_SIZE];
	} record;
	struct piece piece;
	uint64_t began_at;
	uint64_t loaded_vcpus;
	bool loaded_chipset;
	bool loaded_input;
} state;

bool state_has_device(uint32_t slot)
{
	uint32_t unused = this_domain.state->phase == DOMAIN_DOWN ? 0 : this_domain.unused_devices;

	return slot < SVA_MAX_DEVICES && device_layout(slot)->kind != KIND_NONE && !(unused >> slot & 1);
}

const struct block_settings *state_ephemeral_disk(uint32_t slot)
{
	if (!state_has_device(slot) || device_layout(slot)->kind != KIND_BLOCK || device_layout(slot)->outside)
		return nullptr;

	const struct block_settings *settings = window_at(device_layout(slot)->settings);

	return settings->disk.readonly ? nullptr : settings;
}

void state_begin(void)
{
	state.began_at = clock_now();
	state.loaded_vcpus = 0;
	state.loaded_chipset = state.loaded_input = false;
}

struct sva_record *state_record(void)
{
	return (struct sva_record *)&state.record;
}

static void carry_device(struct piece *piece, uint32_t slot)
{
	if (!state_has_device(slot)) {
		piece_fail(piece, PIECE_OF_OTHER_DEVICE);
		return;
	}

	const struct device_identity *own = &device_layout(slot)->identity;
	struct device_identity identity = *own;

	piece_field(piece, identity);
	if (memcmp(&identity, own, sizeof(identity)) != 0)
		piece_fail(piece, PIECE_OF_OTHER_DEVICE);
	else
		virtio_carry(slot, piece);
}

static void carry_block(struct piece *piece, uint32_t slot, uint32_t part)
{
	const struct block_settings *disk = state_ephemeral_disk(slot);

	if (!disk)
		piece_fail(piece, PIECE_OF_OTHER_DEVICE);
	else if (piece->loading)
		block_overlay_load(disk, piece);
	else
		block_overlay_save(&disk->overlay, piece, part);
}

static void carry_input(struct piece *piece, uint32_t part)
{
	if (piece->loading && !state.loaded_input)
		console_drop_input();
	state.loaded_input = true;
	console_carry(piece, part);
}

static void carry(enum piece_id id, uint64_t index, uint32_t part)
{
	struct piece *piece = &state.piece;

	if (id == PIECE_CHIPSET && !index) {
		chipset_carry(piece);
		state.loaded_chipset = true;
	} else if (id == PIECE_VCPU && index < this_domain.vcpu_count) {
		suspension_carry((uint32_t)index, piece);
		state.loaded_vcpus |= BIT(index);
	} else if (id == PIECE_DEVICE && index < SVA_MAX_DEVICES) {
		carry_device(piece, (uint32_t)index);
	} else if (id == PIECE_CONSOLE_INPUT && !index) {
		carry_input(piece, part);
	} else if (id == PIECE_DISK_BLOCK && index < SVA_MAX_DEVICES) {
		carry_block(piece, (uint32_t)index, part);
	} else {
		piece_fail(piece, PIECE_IMPOSSIBLE);
	}
}

struct sva_record *state_save(enum piece_id id, uint32_t index, uint32_t part)
{
	state.piece = (struct piece){
		.bytes = state.record.data, .size = PIECE_SIZE, .now = state.began_at, .version = PIECE_VERSION};
	carry(id, index, part);
	state.record.head.place = id | (uint64_t)PIECE_VERSION << 8 | (uint64_t)index << 16;
	state.record.head.size = state.piece.used;
	return state.piece.fault ? nullptr : state_record();
}

enum cause state_load(void)
{
	const struct sva_record_head *head = &state.record.head;
	struct piece *piece = &state.piece;

	*piece = (struct piece){.bytes = state.record.data,
				.size = head->size,
				.version = (uint8_t)(head->place >> 8),
				.loading = true};
	if (piece_expect(piece, piece->version && piece->version <= PIECE_VERSION))
		carry((enum piece_id)head->place, head->place >> 16, 0);
	if (piece_expect(piece, piece->used == piece->size))
		return CAUSE_NONE;
	if (piece->fault == PIECE_IMPOSSIBLE)
		return CAUSE_BAD_STATE;
	return piece->fault == PIECE_OF_OTHER_DEVICE ? CAUSE_OTHER_DEVICES : CAUSE_NO_MEMORY;
}

bool state_is_complete(void)
{
	return state.loaded_chipset && (uint32_t)__builtin_popcountll(state.loaded_vcpus) == this_domain.vcpu_count;
}
