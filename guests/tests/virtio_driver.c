#include "virtio_driver.h"

enum {
	ANSWER_US = 2000000
};

void pci_select(unsigned slot, unsigned offset)
{
	outl(PCI_ADDRESS_PORT, BIT(31) | slot << 11 | offset);
}

uint32_t pci_read(unsigned slot, unsigned offset)
{
	pci_select(slot, offset);
	return inl(PCI_DATA_PORT);
}

void pci_write(unsigned slot, unsigned offset, uint32_t value)
{
	pci_select(slot, offset);
	outl(PCI_DATA_PORT, value);
}

static uint32_t bar_of(unsigned slot, unsigned index)
{
	return pci_read(slot, PCI_BASE_ADDRESS_0 + 4 * index);
}

static void *in_msix_bar(unsigned slot, unsigned offset)
{
	uint32_t place = pci_read(slot, offset);

	return (void *)(uintptr_t)(bar_of(slot, place & PCI_MSIX_TABLE_BIR) + (place & PCI_MSIX_TABLE_OFFSET));
}

static void note_structure(struct virtio *device, uint8_t at, uint8_t kind)
{
	uint32_t bar = bar_of(device->slot, (uint8_t)pci_read(device->slot, at + VIRTIO_PCI_CAP_BAR));
	uintptr_t address = (bar & ~3U) + pci_read(device->slot, at + VIRTIO_PCI_CAP_OFFSET);

	if (kind == VIRTIO_PCI_CAP_COMMON_CFG)
		device->common = (void *)address;
	else if (kind == VIRTIO_PCI_CAP_ISR_CFG)
		device->isr = (void *)address;
	else if (kind == VIRTIO_PCI_CAP_NOTIFY_CFG && bar & PCI_BASE_ADDRESS_SPACE_IO)
		device->notify_port = address;
	else if (kind == VIRTIO_PCI_CAP_NOTIFY_CFG)
		device->notify = (void *)address;
	else if (kind == VIRTIO_PCI_CAP_PCI_CFG)
		device->access_capability = at;
}

struct virtio virtio_find(unsigned slot, unsigned queue, volatile struct rings *rings)
{
	struct virtio device = {.slot = slot, .queue = queue, .rings = rings};

	for (uint8_t at = pci_read(slot, PCI_CAPABILITY_LIST); at; at = pci_read(slot, at) >> 8) {
		uint32_t header = pci_read(slot, at);

		if ((uint8_t)header == PCI_CAP_ID_VNDR)
			note_structure(&device, at, header >> 24);
		if ((uint8_t)header != PCI_CAP_ID_MSIX)
			continue;
		device.msix_capability = at;
		device.msix_table = in_msix_bar(slot, at + PCI_MSIX_TABLE);
		device.msix_pending = in_msix_bar(slot, at + PCI_MSIX_PBA);
	}
	pci_write(slot, PCI_COMMAND, PCI_COMMAND_IO | PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
	return device;
}

bool virtio_negotiate(const struct virtio *device, uint64_t features)
{
	device->common->device_status = 0;
	device->common->device_status = VIRTIO_CONFIG_S_ACKNOWLEDGE | VIRTIO_CONFIG_S_DRIVER;
	for (unsigned half = 0; half < 2; half++) {
		device->common->guest_feature_select = half;
		device->common->guest_feature = features >> 32 * half;
	}
	device->common->device_status |= VIRTIO_CONFIG_S_FEATURES_OK;
	return device->common->device_status & VIRTIO_CONFIG_S_FEATURES_OK;
}

void virtio_place_queue(const struct virtio *device)
{
	device->common->queue_select = device->queue;
	device->common->queue_size = QUEUE_SIZE;
	device->common->queue_desc_lo = (uintptr_t)device->rings->descriptors;
	device->common->queue_avail_lo = (uintptr_t)&device->rings->available;
	device->common->queue_used_lo = (uintptr_t)&device->rings->used;
}

void virtio_run(const struct virtio *device)
{
	device->common->queue_enable = 1;
	device->common->device_status |= VIRTIO_CONFIG_S_DRIVER_OK;
}

void virtio_start(const struct virtio *device, uint64_t features)
{
	virtio_negotiate(device, features);
	memset((void *)device->rings, 0, sizeof(*device->rings));
	virtio_place_queue(device);
	virtio_run(device);
}

void virtio_describe(volatile struct vring_desc *table, unsigned index, uint64_t address, uint32_t size, uint16_t flags)
{
	table[index] = (struct vring_desc){address, size, flags, index + 1};
}

void virtio_post(const struct virtio *device, uint16_t head)
{
	device->rings->available.heads[device->rings->available.index % QUEUE_SIZE] = head;
	device->rings->available.index++;
}

void virtio_kick(const struct virtio *device)
{
	outw(device->notify_port, device->queue);
}

bool virtio_is_broken(const struct virtio *device)
{
	return device->common->device_status & VIRTIO_CONFIG_S_NEEDS_RESET;
}

bool virtio_await(const struct virtio *device)
{
	const volatile struct rings *rings = device->rings;

	return SPIN_UNTIL(rings->used.index == rings->available.index || virtio_is_broken(device), ANSWER_US) &&
	       !virtio_is_broken(device);
}

struct vring_used_elem virtio_last_used(const struct virtio *device)
{
	return device->rings->used.entries[(device->rings->used.index - 1U) % QUEUE_SIZE];
}
