// Which functions a pointer can hold in a program that nobody has corrupted.
#pragma once

#include <llvm/ADT/SmallVector.h>

namespace llvm
{
class CallBase;
class Function;
} // namespace llvm

namespace senka
{

// The labelled functions of the call's type that can flow into its pointer. Where the flow cannot be followed, all of
// them: a list may be too long, but never too short.
llvm::SmallVector<llvm::Function *> whitelist_for(llvm::CallBase &call, uint32_t label);

} // namespace senka
