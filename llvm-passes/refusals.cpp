#include "refusals.h"

#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DebugProgramInstruction.h>
#include <llvm/IR/Instructions.h>

using namespace llvm;

namespace senka
{
namespace
{

template <typename Node> std::string place_of(const Node &node)
{
	return (node.getFilename() + ":" + Twine(node.getLine())).str();
}

std::string place_of_global(const GlobalValue &global)
{
	if (const auto *function = dyn_cast<Function>(&global); function && function->getSubprogram())
		return place_of(*function->getSubprogram());

	SmallVector<DIGlobalVariableExpression *> descriptions;
	if (const auto *variable = dyn_cast<GlobalVariable>(&global))
		variable->getDebugInfo(descriptions);
	return descriptions.empty() ? global.getName().str() : place_of(*descriptions.front()->getVariable());
}

// Code that the compiler made up has no line of its own, so its function stands in.
std::string place_in(const Function &function, const DebugLoc &location)
{
	return location && location.getLine() != 0 ? place_of(*location) : place_of_global(function);
}

} // namespace

void Refusals::add(const Twine &place, const Twine &reason)
{
	if (places.insert(place.str()).second)
		errs() << place << ": error: " << reason << "\n";
}

void Refusals::add(const GlobalValue &global, const Twine &reason)
{
	add(place_of_global(global), reason);
}

void Refusals::add(const Instruction &instruction, const Twine &reason)
{
	// A local variable's line is in its declaration record.
	const auto declarations = findDVRDeclares(const_cast<Instruction *>(&instruction));
	const DebugLoc location = declarations.empty() ? instruction.getDebugLoc() : declarations[0]->getDebugLoc();

	add(place_in(*instruction.getFunction(), location), reason);
}

void Refusals::add(const MachineInstr &instruction, const Twine &reason)
{
	add(place_in(instruction.getMF()->getFunction(), instruction.getDebugLoc()), reason);
}

} // namespace senka
