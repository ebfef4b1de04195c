/* The real lock. It is free whenever a proof starts, so a loop that spins at all is a deadlock with oneself. */
#pragma once

UNWIND(spin_lock, 0, 1);
UNWIND(spin_lock, 1, 1);

#include "machine.h"

#include "base/spinlock.h"
