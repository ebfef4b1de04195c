/* The PCI bus, and virtio's transport on it, for a driver that keeps the rules. The entropy device does the work. */
#include "case.h"
#include "virtio_driver.h"

enum {
	VECTOR = 0x51,
	ENTROPY_PIN = 17,
	WRITE = VRING_DESC_F_WRITE,
	NEXT = VRING_DESC_F_NEXT,
};

static volatile struct rings rings;
static uint8_t buffer[64];
static volatile unsigned interrupts;

CASE(pci, has_a_bridge_and_empty_slots)
{
	CHECK_EQUAL(pci_read(0, PCI_CLASS_REVISION) >> 16, 0x0600);
	CHECK_EQUAL(pci_read(31, PCI_VENDOR_ID), UINT32_MAX);
	CHECK_EQUAL(pci_read(ENTROPY_SLOT, 1 << 8), UINT32_MAX, "in function 1");
	CHECK_EQUAL(pci_read(ENTROPY_SLOT, 1 << 16), UINT32_MAX, "on bus 1");
	pci_write(ENTROPY_SLOT, PCI_VENDOR_ID, 0);
	CHECK_EQUAL(inl(PCI_ADDRESS_PORT), BIT(31) | ENTROPY_SLOT << 11);
	CHECK_EQUAL(inw(PCI_DATA_PORT + 2), 0x1044);
	CHECK_EQUAL(inb(PCI_DATA_PORT + 1), 0x1a);

	uint32_t ids = 0, *to = &ids;

	asm volatile("insl" : "+D"(to) : "d"(PCI_DATA_PORT) : "memory");
	CHECK_EQUAL(ids, 0x10441af4);
}

CASE(pci, bars_are_sized_but_do_not_move)
{
	const uint32_t sizes[] = {0xfffff000, 0xffffe000, 0xfffffffd, 0};

	for (unsigned i = 0; i < COUNT(sizes); i++) {
		unsigned offset = PCI_BASE_ADDRESS_0 + 4 * i;
		uint32_t address = pci_read(ENTROPY_SLOT, offset);

		pci_write(ENTROPY_SLOT, offset, UINT32_MAX);
		CHECK_EQUAL(pci_read(ENTROPY_SLOT, offset), sizes[i]);
		pci_write(ENTROPY_SLOT, offset, 0x100000);
		CHECK_EQUAL(pci_read(ENTROPY_SLOT, offset), address);
	}
}

CASE(pci, features_are_negotiated)
{
	const struct virtio device = virtio_find(ENTROPY_SLOT, 0, &rings);

	CHECK(!virtio_negotiate(&device, 0), "without VERSION_1");
	CHECK(!virtio_negotiate(&device, PLAIN_FEATURES | BIT(VIRTIO_F_RING_PACKED)));
	CHECK(virtio_negotiate(&device, PLAIN_FEATURES));
	device.common->guest_feature = 0;
	CHECK_EQUAL(device.common->guest_feature, 1, "once they are accepted");
	device.common->queue_select = device.common->num_queues;
	CHECK_EQUAL(device.common->queue_size, 0);
	device.common->msix_config = 100;
	CHECK_EQUAL(device.common->msix_config, VIRTIO_MSI_NO_VECTOR);
}

static bool is_random(const uint8_t *bytes, unsigned size)
{
	unsigned zeros = 0;

	for (unsigned i = 0; i < size; i++)
		zeros += !bytes[i];
	return zeros < 4 + size / 32;
}

static void request(const struct virtio *device)
{
	virtio_describe(rings.descriptors, 3, (uintptr_t)buffer, sizeof(buffer), WRITE);
	virtio_post(device, 3);
	virtio_kick(device);
	CHECK(virtio_await(device));
}

/* The rings, the table and a buffer each lie in RAM that nothing has touched, or across the end of a page. */
CASE(pci, chains_fill_exactly_their_buffers)
{
	uint64_t fresh = spare_ram().base, across = fresh + 2 * LARGE_PAGE_SIZE - 13;
	volatile struct vring_desc *table = (void *)(fresh + PAGE_SIZE - 24);
	const struct virtio device = virtio_find(ENTROPY_SLOT, 0, (void *)(fresh + 3 * PAGE_SIZE));

	virtio_negotiate(&device, PLAIN_FEATURES);
	virtio_place_queue(&device);
	virtio_run(&device);
	memset(buffer, 0, sizeof(buffer));
	virtio_describe(table, 0, (uintptr_t)buffer + 8, 24, WRITE | NEXT);
	virtio_describe(table, 1, UINT64_MAX, 0, WRITE | NEXT);
	virtio_describe(table, 2, across, 1001, WRITE);
	virtio_describe(device.rings->descriptors, 5, (uintptr_t)buffer, 8, NEXT);
	virtio_describe(device.rings->descriptors, 6, (uintptr_t)table, 3 * sizeof(*table), VRING_DESC_F_INDIRECT);
	virtio_post(&device, 5);
	*device.notify = 0;
	CHECK(virtio_await(&device));
	CHECK_EQUAL(virtio_last_used(&device).id, 5);
	CHECK_EQUAL(virtio_last_used(&device).len, 1025);
	CHECK(is_all_zeros((uintptr_t)buffer, 8) && is_random(buffer + 8, 24) &&
	      is_all_zeros((uintptr_t)buffer + 32, 32));
	CHECK(is_all_zeros(across - 64, 64) && is_random((void *)across, 1001) && is_all_zeros(across + 1001, 64));
}

CASE(pci, indexes_wrap)
{
	const struct virtio device = virtio_find(ENTROPY_SLOT, 0, &rings);

	virtio_start(&device, PLAIN_FEATURES);
	virtio_describe(rings.descriptors, 0, 0, 0, WRITE);
	for (unsigned batch = 0; batch <= UINT16_MAX / QUEUE_SIZE + 1; batch++) {
		rings.available.index += QUEUE_SIZE;
		virtio_kick(&device);
	}
	CHECK(virtio_await(&device) && rings.used.index == QUEUE_SIZE);
}

static void count_interrupt(struct trap_frame *)
{
	interrupts++;
	apic_eoi();
}

static unsigned take_interrupts(void)
{
	interrupts = 0;
	sleep_us(20);
	return interrupts;
}

static void set_msix(const struct virtio *device, uint32_t control)
{
	pci_write(device->slot, device->msix_capability, control << 16);
}

CASE(pci, msix_masks_and_event_indexes)
{
	const struct virtio device = virtio_find(ENTROPY_SLOT, 0, &rings);
	volatile uint32_t *entry = device.msix_table + 2 * 4;

	trap_handle(VECTOR, count_interrupt);
	virtio_start(&device, PLAIN_FEATURES | BIT(VIRTIO_RING_F_EVENT_IDX));
	device.common->queue_msix_vector = 2;
	*(volatile uint64_t *)entry = XAPIC_ADDRESS;
	entry[2] = VECTOR;
	set_msix(&device, PCI_MSIX_FLAGS_ENABLE);
	request(&device);
	CHECK_EQUAL(rings.used.available_event, 1);
	CHECK(!take_interrupts() && *device.msix_pending == BIT(2), "while the vector is masked");
	set_msix(&device, PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
	entry[3] = 0;
	CHECK(!take_interrupts(), "while the function is masked");
	set_msix(&device, PCI_MSIX_FLAGS_ENABLE);
	CHECK(take_interrupts() == 1 && !*device.msix_pending);

	rings.available.used_event = 2;
	request(&device);
	CHECK_EQUAL(take_interrupts(), 0, "before the event");
	request(&device);
	CHECK_EQUAL(take_interrupts(), 1, "at the event");
	set_msix(&device, 0);
}

static volatile uint8_t *isr;

static void acknowledge(struct trap_frame *frame)
{
	CHECK(pci_read(ENTROPY_SLOT, PCI_COMMAND) >> 16 & PCI_STATUS_INTERRUPT);
	CHECK_EQUAL(*isr, 1);
	count_interrupt(frame);
}

CASE(pci, pin_without_msix)
{
	const struct virtio device = virtio_find(ENTROPY_SLOT, 0, &rings);

	isr = device.isr;
	trap_handle(VECTOR, acknowledge);
	virtio_start(&device, PLAIN_FEATURES);
	CHECK_EQUAL((uint8_t)pci_read(ENTROPY_SLOT, PCI_INTERRUPT_LINE), ENTROPY_PIN);
	ioapic_route(ENTROPY_PIN, VECTOR | APIC_LEVEL, 0);
	request(&device);
	CHECK_EQUAL(take_interrupts(), 1);
	rings.available.flags = VRING_AVAIL_F_NO_INTERRUPT;
	request(&device);
	CHECK(!take_interrupts() && !*isr);
	ioapic_route(ENTROPY_PIN, APIC_MASKED, 0);
}

static unsigned aim_window(const struct virtio *device, unsigned bar, unsigned offset, unsigned size)
{
	pci_write(device->slot, device->access_capability + VIRTIO_PCI_CAP_BAR, bar);
	pci_write(device->slot, device->access_capability + VIRTIO_PCI_CAP_OFFSET, offset);
	pci_write(device->slot, device->access_capability + VIRTIO_PCI_CAP_LENGTH, size);
	return device->access_capability + offsetof(struct virtio_pci_cfg_cap, pci_cfg_data);
}

CASE(pci, bars_through_configuration_space)
{
	const struct virtio device = virtio_find(ENTROPY_SLOT, 0, &rings);

	virtio_start(&device, PLAIN_FEATURES);
	CHECK_EQUAL((uint16_t)pci_read(ENTROPY_SLOT, aim_window(&device, 0, VIRTIO_PCI_COMMON_Q_SIZE, 2)), QUEUE_SIZE);
	virtio_post(&device, 0);
	pci_write(ENTROPY_SLOT, aim_window(&device, 2, 0, 2), 0);
	CHECK(virtio_await(&device));
	CHECK_EQUAL((uint8_t)pci_read(ENTROPY_SLOT, aim_window(&device, 1, 0, 1)), 1, "from the ISR");
	pci_write(ENTROPY_SLOT, aim_window(&device, 0, VIRTIO_PCI_COMMON_STATUS, 1), 0);
	CHECK_EQUAL(device.common->device_status, 0);
}
