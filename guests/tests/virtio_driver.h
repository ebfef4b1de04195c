/* A small virtio-pci driver, which leaves its rings open to be spoiled. */
#pragma once

#include <guest.h>
#include <linux/pci_regs.h>
#include <linux/virtio_config.h>
#include <linux/virtio_pci.h>
#include <linux/virtio_ring.h>

enum {
	ENTROPY_SLOT = 1,
	BALLOON_SLOT = 2,
	CONSOLE_SLOT = 3,
	QUEUE_SIZE = 8,
	PCI_ADDRESS_PORT = 0xcf8,
	PCI_DATA_PORT = 0xcfc,
};

#define PLAIN_FEATURES (BIT(VIRTIO_F_VERSION_1) | BIT(VIRTIO_RING_F_INDIRECT_DESC))

struct rings {
	alignas(16) struct vring_desc descriptors[QUEUE_SIZE];
	struct {
		uint16_t flags, index, heads[QUEUE_SIZE], used_event;
	} available;
	struct {
		uint16_t flags, index;
		struct vring_used_elem entries[QUEUE_SIZE];
		uint16_t available_event;
	} used;
};

/* A device with one queue in use. */
struct virtio {
	unsigned slot, queue;
	volatile struct virtio_pci_common_cfg *common;
	volatile uint8_t *isr;
	volatile uint16_t *notify;
	uint16_t notify_port;
	volatile uint32_t *msix_table, *msix_pending;
	uint8_t msix_capability, access_capability;
	volatile struct rings *rings;
};

void pci_select(unsigned slot, unsigned offset);
uint32_t pci_read(unsigned slot, unsigned offset);
void pci_write(unsigned slot, unsigned offset, uint32_t value);

/* Finds its structures, and makes it a bus master. */
struct virtio virtio_find(unsigned slot, unsigned queue, volatile struct rings *rings);
/* Resets it first. False if it refuses the features. */
bool virtio_negotiate(const struct virtio *device, uint64_t features);
/* Without enabling it, and without touching the rings. */
void virtio_place_queue(const struct virtio *device);
void virtio_run(const struct virtio *device);
/* All three, on empty rings. */
void virtio_start(const struct virtio *device, uint64_t features);

/* A descriptor with VRING_DESC_F_NEXT leads to the one after it. */
void virtio_describe(volatile struct vring_desc *table, unsigned index, uint64_t address, uint32_t size,
		     uint16_t flags);
void virtio_post(const struct virtio *device, uint16_t head);
void virtio_kick(const struct virtio *device);
/* Waits until every chain is used, or the device is broken, and says whether it was the first. */
bool virtio_await(const struct virtio *device);
bool virtio_is_broken(const struct virtio *device);
struct vring_used_elem virtio_last_used(const struct virtio *device);
