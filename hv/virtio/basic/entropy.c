#include "virtio/basic/entropy.h"

#include "virtio/chain.h"

enum {
	MOST_FOR_A_REQUEST = 4096,
	COST_OF_A_BYTE = 256, /* beside a copy's */
};

void entropy_serve(struct virtio_device *device)
{
	struct chain chain;

	while (virtio_has_budget(device) && chain_open(device, &chain, 0, 0)) {
		uint32_t size = (uint32_t)min(chain.writable, MOST_FOR_A_REQUEST);

		if (!chain_write(device, &chain, device->layout, size)) /* any source will do */
			return;
		virtio_spend(device, size * COST_OF_A_BYTE);
		chain_close(device, &chain);
	}
}
