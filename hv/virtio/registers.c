#include "virtio/registers.h"

#include <linux/pci_regs.h>

#include "vcpu.h"
#include "virtio/interrupts.h"
#include "virtio/service.h"

static bool decodes(uint32_t slot, uint32_t space)
{
	return device_layout(slot)->kind != KIND_NONE && sva_devices[slot].command & space;
}

static void serve(uint32_t slot, uint32_t events)
{
	if (UNLIKELY(virtio_serve(slot, events)))
		vcpu_attend();
}

static void notify(uint32_t slot, uint16_t queue)
{
	if (queue < SVA_MAX_QUEUES)
		serve(slot, 1U << queue);
}

static void choose_listener(uint32_t slot)
{
	virtio_mailboxes[this_domain.id].listeners[slot] = (uint8_t)interrupts_listener(slot);
}

OUT_OF_LINE void virtio_port_write(uint16_t port, uint32_t value)
{
	uint32_t slot = (port - DEVICE_PORTS) / DEVICE_PORTS_SIZE;

	if (port % DEVICE_PORTS_SIZE == 0 && decodes(slot, PCI_COMMAND_IO))
		notify(slot, (uint16_t)value);
}

static uint32_t slot_at(uint64_t address)
{
	return (uint32_t)(address - DEVICE_MEMORY) / DEVICE_MEMORY_SIZE;
}

static uint64_t read_config(uint32_t slot, uint32_t offset)
{
	uint64_t value = 0;

	for (uint32_t byte = 0; byte < sizeof(value) && offset + byte < DEVICE_CONFIG_SIZE; byte++)
		value |= (uint64_t)device_layout(slot)->config[offset + byte] << 8 * byte;
	return value;
}

OUT_OF_LINE uint64_t virtio_mmio_read(uint64_t address)
{
	uint32_t slot = slot_at(address), offset = address % DEVICE_MEMORY_SIZE, word = offset & ~3U;

	if (!decodes(slot, PCI_COMMAND_MEMORY))
		return UINT64_MAX;
	if (offset >= DEVICE_MSIX_TABLE)
		return ((uint64_t)interrupts_read_msix(slot, word + 4) << 32 | interrupts_read_msix(slot, word)) >>
		       offset % 4 * 8;
	if (offset >= DEVICE_CONFIG)
		return read_config(slot, offset - DEVICE_CONFIG);
	return offset == DEVICE_ISR ? interrupts_read_isr(slot) : 0;
}

OUT_OF_LINE void virtio_mmio_write(uint64_t address, uint32_t size, uint64_t value)
{
	uint32_t slot = slot_at(address), offset = address % DEVICE_MEMORY_SIZE;

	if (!decodes(slot, PCI_COMMAND_MEMORY))
		return;
	if (offset == DEVICE_NOTIFY) {
		notify(slot, (uint16_t)value);
	} else if (offset >= DEVICE_MSIX_TABLE && size >= 4 && offset % 4 == 0) {
		interrupts_write_msix(slot, offset, (uint32_t)value);
		if (size == 8)
			interrupts_write_msix(slot, offset + 4, (uint32_t)(value >> 32));
		choose_listener(slot);
	}
}

OUT_OF_LINE void virtio_changed(uint32_t slot)
{
	if (device_layout(slot)->kind == KIND_NONE)
		return;
	interrupts_reconsider(slot);
	choose_listener(slot);
	serve(slot, EVENT_ALL);
}
