// The steps on LLVM IR: from bitcode files to one optimised module.
#pragma once

#include "refusals.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/Error.h>

namespace llvm
{
class LLVMContext;
class Module;
class TargetMachine;
} // namespace llvm

namespace senka
{

llvm::Expected<std::unique_ptr<llvm::Module>> link_program(llvm::ArrayRef<std::string> paths,
							   llvm::LLVMContext &context, Refusals &refusals);

// Optimises the whole program, and leaves it fit for instruction selection.
llvm::Error optimise(llvm::Module &program, llvm::TargetMachine &machine);

// A function keeps its label only if its address is taken: no indirect call can reach the others.
void drop_unneeded_labels(llvm::Module &program);

void drop_labels_and_checks(llvm::Module &program);

} // namespace senka
