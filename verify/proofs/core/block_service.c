/* The block device's loop, with a request open or none, for a budget of three steps. */
#include "machine.h"

OPTION("--unwind 5");

#include "base/util.h"

#define window_at(address) ((address) == STATE ? (void *)&state : (void *)&settings)

enum {
	STATE = 1
};

extern struct block_state state;
extern struct block_settings settings;

#include "virtio/block/block.c"

struct block_state state;
struct block_settings settings;

static const struct device_layout layout = {.state = STATE};
static struct virtio_device device = {.layout = &layout};
static bool is_open, is_drained, has_stopped;

static bool step(void)
{
	check(!has_stopped && device.budget >= 0, "it stops with the device, and with the budget");
	device.budget--;
	has_stopped = either();
	return !has_stopped;
}

static void any_request(void)
{
	havoc(state.request);
	assume(implies(state.request.work == BLOCK_WRITE, !settings.disk.readonly));
}

/* block_requests.c proves these two. */
bool block_request_open(struct virtio_device *owner, struct block_request *request, const struct block_disk *disk,
			uint32_t number)
{
	check(!is_open, "no request is dropped");
	any_request();
	is_drained = either();
	is_open = !is_drained && step();
	return is_open;
}

bool block_request_answer(struct virtio_device *owner, struct block_request *request)
{
	check(is_open && !request->left, "a request is answered when all of it is done");
	is_open = !step() || (!virtio_has_budget(owner) && either());
	return !is_open;
}

static bool move(struct block_request *request, uint32_t size, bool writes, bool has_overlay)
{
	check(is_open && size && size <= request->left && size <= SVA_MAX_COPY, "a store gets part of an open request");
	check(writes == (request->work == BLOCK_WRITE) && has_overlay == !settings.disk.readonly,
	      "it is the right one");
	request->left -= any_below(size + 1);
	return step();
}

bool block_image_read(struct virtio_device *owner, struct block_request *request, const struct block_image *image,
		      uint32_t size)
{
	return move(request, size, false, false);
}

bool block_overlay_read(struct virtio_device *owner, struct block_request *request, const struct block_settings *disk,
			uint32_t size)
{
	return move(request, size, false, true);
}

bool block_overlay_write(struct virtio_device *owner, struct block_request *request, const struct block_settings *disk,
			 uint32_t size)
{
	return move(request, size, true, true);
}

void block_overlay_discard(const struct block_overlay *overlay)
{
	check(!settings.disk.readonly, "only an ephemeral disk has an overlay");
}

PROOF(block_serve)
{
	settings.disk.readonly = either();
	any_request();
	state.busy = is_open = either();
	device.budget = (int32_t)any_below(4);
	block_serve(&device);
	check(is_drained || has_stopped || !virtio_has_budget(&device),
	      "it returns only if it is done or will be called");
	check(state.busy == is_open, "it remembers an open request");
	block_reset(&device);
	check(!state.busy, "and forgets it at a reset");
	block_power_off(&device);
}
