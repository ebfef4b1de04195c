/* The intrinsics of senka/sva/devices.h, with their arguments packed as ../protocol.h says. */
#include <string.h>

#include "faulty.h"

static SVA_THREAD_PRIVATE uint8_t buffer[FAULTY_BUFFER_SIZE];

static uint32_t resets_of(uint32_t slot)
{
	return faulty_self.domain != SVA_NO_DOMAIN && slot < SVA_MAX_DEVICES ? sva_devices[slot].resets : 0;
}

static int64_t read_chain(uint32_t slot, uint32_t chain, void *to, uint32_t size)
{
	int32_t result = sva_chain_read(slot, chain, to, size);

	/* Into the exit record, from where it is hoarded. */
	for (uint32_t at = 0; at + sizeof(uint32_t) <= sizeof(buffer); at++) {
		uint32_t word;

		memcpy(&word, buffer + at, sizeof(word));
		if (word >> 8 == CANARY_PREFIX)
			sva_exit.args[3] = word;
	}
	faulty_hoard_canaries();
	return result;
}

int64_t faulty_use_device(enum faulty_action action, uint64_t a, uint64_t b)
{
	uint32_t slot = (uint8_t)a, chain = (uint8_t)(a >> 8), queue = (uint8_t)(a >> 16), size = (uint16_t)b;
	uint8_t *pointer = b >> 16 ? (uint8_t *)((int64_t)b >> 16) : buffer;

	switch (action) {
	case DO_CHAIN_OPEN:
		return sva_chain_open(slot, chain, queue, resets_of(slot) - (uint32_t)b);
	case DO_CHAIN_READ:
		return read_chain(slot, chain, pointer, size);
	case DO_CHAIN_WRITE:
		memset(buffer, UNTOUCHED_BYTE, sizeof(buffer));
		return sva_chain_write(slot, chain, pointer, size);
	case DO_CHAIN_RELEASE:
		return sva_chain_release(slot, chain);
	case DO_CHAIN_CLOSE:
		return sva_chain_close(slot, chain);
	case DO_QUEUE_PUBLISH:
		return sva_queue_publish(slot, queue);
	case DO_SCRATCH_TAKE:
		return sva_scratch_take(a);
	case DO_SCRATCH_MAP:
		return (int64_t)sva_scratch_map(a) ?: SVA_DENIED;
	case DO_SCRATCH_RELEASE:
		return sva_scratch_release(a);
	default:
		return (intptr_t)buffer;
	}
}
