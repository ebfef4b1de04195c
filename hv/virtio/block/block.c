#include "virtio/block/block.h"

#include "virtio/block/image.h"
#include "virtio/block/overlay.h"

/* Memory never makes a request wait, so one at a time is as fast as any number. */
struct block_state {
	struct block_request request;
	bool busy;
};

static_assert(sizeof(struct block_state) <= BLOCK_STATE_SIZE);

static struct block_state *state_of(const struct virtio_device *device)
{
	return window_at(device->layout->state);
}

static const struct block_settings *settings_of(const struct virtio_device *device)
{
	return window_at(device->layout->settings);
}

static bool move_some(struct virtio_device *device, struct block_request *request,
		      const struct block_settings *settings)
{
	uint32_t size = (uint32_t)min(request->left, SVA_MAX_COPY);

	if (request->work == BLOCK_WRITE)
		return block_overlay_write(device, request, settings, size);
	if (settings->disk.readonly)
		return block_image_read(device, request, &settings->image, size);
	return block_overlay_read(device, request, settings, size);
}

/* A flush has nothing to move: each write is as lasting as it will be when it is answered. */
static bool carry_out(struct virtio_device *device, struct block_request *request,
		      const struct block_settings *settings)
{
	while (request->left) {
		if (!virtio_has_budget(device) || !move_some(device, request, settings))
			return false;
	}
	return block_request_answer(device, request);
}

void block_serve(struct virtio_device *device)
{
	struct block_state *state = state_of(device);
	const struct block_settings *settings = settings_of(device);

	while (virtio_has_budget(device)) {
		if (!state->busy && !block_request_open(device, &state->request, &settings->disk, 0))
			return;
		state->busy = !carry_out(device, &state->request, settings);
		if (state->busy)
			return;
	}
}

void block_reset(struct virtio_device *device)
{
	state_of(device)->busy = false;
}

void block_carry(struct virtio_device *device, struct piece *piece)
{
	struct block_state *state = state_of(device);

	piece_flag(piece, &state->busy);
	if (state->busy)
		block_request_carry(&state->request, piece, &settings_of(device)->disk, 0);
}

void block_power_off(struct virtio_device *device)
{
	const struct block_settings *settings = settings_of(device);

	if (!settings->disk.readonly)
		block_overlay_discard(&settings->overlay);
}
