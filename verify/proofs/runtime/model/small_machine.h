/* Shrinks the runtime's tables. Comes before its other headers. */
#pragma once

#include "bundle_format.h"

#ifndef CPUS
#define CPUS 2
#endif
#define SVA_MAX_CPUS    CPUS
#define SVA_MAX_THREADS 5

#include "host/host.c"
#include "threads/thread.h"

static bool is_unlocked(const struct lock *lock)
{
	return lock->next == lock->serving;
}
