/* The window. In some executions the core overwrites the exit record before each of the runtime's accesses to it. */
#pragma once

#include "window.c"

typedef struct sva_exit exit_record;

static exit_record *const record = &sva_exit;
static bool core_scribbles;

static exit_record *window(void)
{
	if (core_scribbles)
		havoc(*record);
	return record;
}

#define sva_exit (*window())

/* After boot the runtime does not touch it at all. */
#pragma GCC poison sva_system
