// LLVM's x86 back end, with the machine passes in place.
#pragma once

#include "refusals.h"

#include <llvm/Target/TargetMachine.h>

namespace senka
{

enum class Mode : uint8_t {
	HARDENED,
	PLAIN
};

llvm::Expected<std::unique_ptr<llvm::LLVMTargetMachine>> create_target_machine();

llvm::Error emit_object(llvm::Module &program, llvm::LLVMTargetMachine &machine, Mode mode,
			llvm::raw_pwrite_stream &object, Refusals &refusals);

} // namespace senka
