/* The debugger's stream. cli/senka/apps/target.py has the same. Each packet is followed by `size` bytes. */
#pragma once

#include <stdint.h>

enum {
	DEBUG_DATA_SIZE = 2048, /* the most in one packet */
	DEBUG_BREAKPOINT_REGISTERS = 5,
};

enum debug_kind {
	/* Requests, which the vCPU that they name serves in turn, each with one DEBUG_REPLY. */
	DEBUG_DESCRIBE = 1, /* replies with the ranges of RAM */
	DEBUG_REGISTERS,    /* replies with all */
	DEBUG_TRANSLATE,    /* replies with the physical address of a linear `address` */
	DEBUG_READ,         /* `value` bytes at a physical `address` */
	DEBUG_DUMP,         /* the unit at a physical `address`: a DEBUG_MEMORY for each piece that is not zeros */
	/* Only in a domain that was started for GDB. They hold the vCPU. */
	DEBUG_HOLD,
	DEBUG_SET_REGISTER, /* number `address`, to `value` */
	DEBUG_WRITE,        /* the data, at a physical `address` */
	DEBUG_PASS_INT3,    /* the one at RIP is the guest's own */
	DEBUG_RESUME,       /* with the sva_watch bits in `value`; the data is DR0 to DR3 and DR7 */

	/* From the domain. */
	DEBUG_REPLY,   /* `value` is an sva_status */
	DEBUG_MEMORY,  /* from a physical `address` */
	DEBUG_STOPPED, /* the vCPU is held, for the sva_watch in `address`, with its `value` */
	DEBUG_ENDED,   /* `address` is an end_reason and `value` the status; no more requests are served */
};

struct debug_packet {
	uint16_t kind;
	uint16_t vcpu;
	uint32_t size;
	uint64_t address;
	uint64_t value;
};
