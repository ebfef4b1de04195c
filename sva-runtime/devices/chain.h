/* The intrinsics of senka/sva/devices.h that reach posted buffers. */
#pragma once

#include "base.h"

enum sva_status chain_open(uint32_t slot, uint32_t number, uint32_t queue_index, uint32_t resets);
int32_t chain_read(uint32_t slot, uint32_t number, uint32_t to, uint32_t size);
int32_t chain_write(uint32_t slot, uint32_t number, uint32_t from, uint32_t size);
int32_t chain_release(uint32_t slot, uint32_t number);
enum sva_status chain_close(uint32_t slot, uint32_t number);
int32_t chain_publish(uint32_t slot, uint32_t queue_index);
