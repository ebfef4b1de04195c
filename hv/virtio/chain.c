#include "virtio/chain.h"

#include "memory.h"
#include "vcpu.h"

enum {
	DESCRIPTOR_COST = 1024 /* as bytes copied: each may need a mapping of its own */
};

SVA_THREAD_PRIVATE uint32_t chain_waits;

/* After zeroing a unit, which is as long as the core may keep a CPU. A guest can ask for that without end. */
static void take_a_break(void)
{
	sched_poll();
	chain_waits++;
}

/* Whether the call that returned `result` should be made again. */
static OUT_OF_LINE bool overcome(int32_t result)
{
	if (result == SVA_UNBOUND)
		memory_back(sva_chain.unbound);
	else if (result == SVA_BUSY)
		memory_wait_for_shootdown();
	else
		return false;
	take_a_break();
	/* With overcommit this can go on for long, and must not hold up a pause or a stop. */
	return vcpu_obey_pause();
}

bool chain_open(struct virtio_device *device, struct chain *chain, uint32_t queue, uint32_t number)
{
	enum sva_status status;

	while ((status = sva_chain_open(device->slot, number, queue, device->resets)) != SVA_OK)
		if (status == SVA_ABSENT || !overcome(status))
			return false;
	*chain = (struct chain){sva_chain.readable, sva_chain.writable, (uint16_t)number, (uint16_t)queue};
	virtio_spend(device, sva_chain.descriptors * DESCRIPTOR_COST);
	return true;
}

static int32_t account(struct virtio_device *device, uint32_t *left, int32_t result)
{
	if (UNLIKELY(result <= 0))
		return overcome(result) ? 0 : -1;
	*left -= (uint32_t)result;
	device->budget -= result;
	return result;
}

int32_t chain_read_some(struct virtio_device *device, struct chain *chain, void *to, uint32_t size)
{
	size = (uint32_t)min(size, chain->readable);
	return account(device, &chain->readable, sva_chain_read(device->slot, chain->number, to, size));
}

int32_t chain_write_some(struct virtio_device *device, struct chain *chain, const void *from, uint32_t size)
{
	size = (uint32_t)min(size, chain->writable);
	return account(device, &chain->writable, sva_chain_write(device->slot, chain->number, from, size));
}

bool chain_read(struct virtio_device *device, struct chain *chain, void *to, uint32_t size)
{
	if (size > chain->readable)
		return false;
	for (uint32_t done = 0; done < size;) {
		int32_t copied = chain_read_some(device, chain, (uint8_t *)to + done, size - done);

		if (copied < 0)
			return false;
		done += (uint32_t)copied;
	}
	return true;
}

bool chain_write(struct virtio_device *device, struct chain *chain, const void *from, uint32_t size)
{
	if (size > chain->writable)
		return false;
	for (uint32_t done = 0; done < size;) {
		int32_t copied = chain_write_some(device, chain, (const uint8_t *)from + done, size - done);

		if (copied < 0)
			return false;
		done += (uint32_t)copied;
	}
	return true;
}

bool chain_release(struct virtio_device *device, const struct chain *chain)
{
	int32_t result = sva_chain_release(device->slot, chain->number);

	virtio_spend(device, result >= 0 ? SVA_UNIT_SIZE : 0);
	if (result >= 0) {
		memory_reclaim((uint32_t)result);
		take_a_break();
	}
	return result >= 0 || result == SVA_ABSENT || overcome(result);
}

void chain_close(struct virtio_device *device, const struct chain *chain)
{
	enum sva_status status;

	while ((status = sva_chain_close(device->slot, chain->number)) != SVA_OK)
		if (!overcome(status))
			return;
	device->closed_queues |= 1U << chain->queue;
}

bool chain_publish(const struct virtio_device *device, uint32_t queue)
{
	int32_t result;

	while ((result = sva_queue_publish(device->slot, queue)) < 0)
		if (!overcome(result))
			return false;
	return result;
}
