// LLVM's x86 back end, with the machine passes in place.
#pragma once

#include "hooks.h"
#include "refusals.h"

#include <llvm/Target/TargetMachine.h>

namespace senka
{

enum class Mode : uint8_t {
	HARDENED,
	PLAIN
};

llvm::Expected<std::unique_ptr<llvm::LLVMTargetMachine>> create_target_machine();

llvm::Error emit_assembly(llvm::Module &program, llvm::LLVMTargetMachine &machine, Mode mode, const Hooks &hooks,
			  llvm::raw_pwrite_stream &assembly, Refusals &refusals);

} // namespace senka
