/* IN, OUT, INS and OUTS. Every port exits, and the core sees one element at a time. */
#pragma once

#include "base.h"

enum sva_exit_reason port_io_exit(void);
void port_io_complete_read(uint64_t value);
void port_io_complete_string_read(uint64_t value);
