/* The registers of a virtio device that are the core's: notifications, the ISR, its own configuration and MSI-X. */
#pragma once

#include "virtio/layout.h"

static inline bool virtio_has_port(uint16_t port)
{
	return port - DEVICE_PORTS < SVA_MAX_DEVICES * DEVICE_PORTS_SIZE;
}

static inline bool virtio_has_address(uint64_t address)
{
	return address - DEVICE_MEMORY < (uint64_t)SVA_MAX_DEVICES * DEVICE_MEMORY_SIZE;
}

/* For such ports and addresses. All but the read may let other threads run, and may retire the vCPU. */
void virtio_port_write(uint16_t port, uint32_t value);
uint64_t virtio_mmio_read(uint64_t address);
void virtio_mmio_write(uint64_t address, uint32_t size, uint64_t value);
/* SVA_EXIT_DEVICE */
void virtio_changed(uint32_t slot);
