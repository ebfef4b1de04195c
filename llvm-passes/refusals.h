#pragma once

#include <llvm/ADT/StringSet.h>
#include <llvm/ADT/Twine.h>

namespace llvm
{
class Function;
class GlobalValue;
class Instruction;
class MachineInstr;
} // namespace llvm

namespace senka
{

// Reports what the generator will not compile, as "FILE:LINE: error: REASON", once per line of source.
class Refusals
{
public:
	void add(const llvm::Twine &place, const llvm::Twine &reason);
	void add(const llvm::GlobalValue &global, const llvm::Twine &reason);
	void add(const llvm::Instruction &instruction, const llvm::Twine &reason);
	void add(const llvm::MachineInstr &instruction, const llvm::Twine &reason);

	bool any() const
	{
		return !places.empty();
	}

private:
	llvm::StringSet<> places;
};

} // namespace senka
