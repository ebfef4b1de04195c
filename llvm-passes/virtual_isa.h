// The subset of C that core code may use. Both modes accept the same programs.
#pragma once

#include "refusals.h"

namespace llvm
{
class MachineFunction;
class Module;
} // namespace llvm

namespace senka
{

// Judges the program as it was written, so that the verdict does not depend on the optimiser.
void check_source(const llvm::Module &program, Refusals &refusals);

// Judges what is left of the calls and the undefined functions after optimisation.
void check_calls(const llvm::Module &program, Refusals &refusals);

// Judges what only instruction selection and frame layout reveal.
void check_machine_code(const llvm::MachineFunction &function, Refusals &refusals);

} // namespace senka
