#include "virtio/basic/balloon.h"

#include "virtio/chain.h"

/* One report can take many budgets. */
SVA_DOMAIN_PRIVATE static struct {
	struct chain chain;
	bool is_open;
} report;

void balloon_reset(void)
{
	report.is_open = false;
}

void balloon_carry(struct piece *piece)
{
	piece_flag(piece, &report.is_open);
	if (!report.is_open)
		return;
	piece_field(piece, report.chain.queue);
	chain_carry(&report.chain, piece, report.chain.queue, 0);
	piece_expect(piece, report.chain.queue < SVA_MAX_QUEUES);
}

/* Only a report has writable buffers, so every queue is served alike. */
static void finish_report(struct virtio_device *device)
{
	while (report.is_open && virtio_has_budget(device)) {
		if (chain_release(device, &report.chain))
			continue;
		chain_close(device, &report.chain);
		report.is_open = false;
	}
}

void balloon_serve(struct virtio_device *device, uint32_t events)
{
	finish_report(device);
	for (uint32_t queue = 0; queue < SVA_MAX_QUEUES; queue++) {
		while (events >> queue & 1 && virtio_has_budget(device) &&
		       chain_open(device, &report.chain, queue, 0)) {
			report.is_open = true;
			finish_report(device);
		}
	}
}
