// The machine passes that keep core code inside the window, in the order in which they run.
#pragma once

#include "refusals.h"
#include "x86.h"

namespace senka
{

// After instruction selection. Gives a local's address an LEA of its own, which can be cut to 32 bits without also
// cutting whatever the program adds to it.
void isolate_stack_addresses(llvm::MachineFunction &function, const X86 &x86);

// After register allocation, while spill slots can still be told from locals. Marks the accesses to them.
void mark_spills(llvm::MachineFunction &function, const X86 &x86);

// Last of all. Narrows every other access, every address taken from RSP and every call target to 32 bits.
void confine(llvm::MachineFunction &function, const X86 &x86, Refusals &refusals);

} // namespace senka
