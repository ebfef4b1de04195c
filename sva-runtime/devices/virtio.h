/* Virtio's common configuration (virtio 1.2, section 4.1.4.3), where the guest says which memory is a queue. */
#pragma once

#include "devices/device.h"

static inline bool virtio_has_address(gpa_t address)
{
	return address.raw - LAUNCH_COMMON_CONFIG < SVA_MAX_DEVICES * PAGE_SIZE;
}

/* For such an address. A read has its result in `value`, and never needs the core. */
enum sva_exit_reason virtio_access(gpa_t address, uint32_t size, bool writes, uint64_t *value);
enum sva_exit_reason virtio_show_change(const struct device *device);

/* These want the device's lock. */

/* Revokes every chain. */
void virtio_reset(struct device *device);
/* After any change of its registers. */
void virtio_update(struct device *device);
/* For a driver that broke the rules: stops the device until a reset. Returns SVA_DENIED. */
enum sva_status virtio_break(struct device *device);
