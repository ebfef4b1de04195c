#include "outside/lines.h"

#include "devices/chipset.h"
#include "domain.h"
#include "virtio/device.h"

static _Atomic uint32_t raised[SVA_MAX_DOMAINS];

void lines_raise(uint32_t irq)
{
	uint32_t owner = sva_system.line_owners[irq];

	if (!owner)
		return;
	raised[owner] |= 1U << irq;
	virtio_signal(owner, LINES_SLOT);
}

void lines_deliver(void)
{
	for (uint32_t rest = atomic_exchange(&raised[this_domain.id], 0); rest; rest &= rest - 1)
		chipset_pulse_irq(lowest_bit(rest));
}
