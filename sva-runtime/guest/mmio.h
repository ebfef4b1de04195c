/* Accesses outside RAM. The core sees those to the image's MMIO ranges and to its half of the xAPIC, and no others. */
#pragma once

#include "base.h"

enum sva_exit_reason mmio_exit(gpa_t address);
/* May need the core again, for the write of a read-modify-write. */
enum sva_exit_reason mmio_complete_read(uint64_t value);
