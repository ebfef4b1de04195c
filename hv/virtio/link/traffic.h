/* What became of the packets of a domain's network and vsock devices, for `senka ctl stats`. */
#pragma once

#include <senka/sva.h>
#include <stdatomic.h>

enum traffic_kind {
	TRAFFIC_NET,
	TRAFFIC_VSOCK,
	TRAFFIC_KINDS,
};

/* Counts of packets, as the sending guest made them. docs/network.md says what each means. */
struct traffic {
	alignas(64) _Atomic uint64_t sent;
	_Atomic uint64_t received;
	_Atomic uint64_t spoofed;
	_Atomic uint64_t malformed;
	_Atomic uint64_t unreachable;
	_Atomic uint64_t congested;
	_Atomic uint64_t undelivered;
	atomic_bool used; /* a driver has started such a device */
};

extern struct traffic traffic[SVA_MAX_DOMAINS][TRAFFIC_KINDS];
