/* How the test guest reaches these hypapps. */
#pragma once

#include <senka/hypercall.h>

enum {
	WITNESS_PORT = 0x1250,
	WITNESS_MSR = 0x4b000000,
	/* Gives the address of the last violation. */
	WITNESS_LAST_TOUCH = SENKA_HYPERCALL(0x90, 0),
	/* (linear): gives the word there, and write-protects its page until the next write. */
	WATCHER_WATCH = SENKA_HYPERCALL(0x91, 1),

	CLUMSY_READ_GUEST = SENKA_HYPERCALL(0xa0, 1),
	CLUMSY_WRITE_GUEST = SENKA_HYPERCALL(0xa1, 1),
	CLUMSY_WRITE_HOST = SENKA_HYPERCALL(0xa2, 1),
};
