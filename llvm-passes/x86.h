// What the machine passes need to know of x86. LLVM installs no x86 headers, so everything is found by name.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/CodeGen/MachineInstr.h>

namespace llvm
{
class MCInstrInfo;
class TargetMachine;
} // namespace llvm

namespace senka
{

// The five consecutive operands that make up segment:displacement(base, index, scale).
struct Address {
	Address(llvm::MachineInstr &instruction, unsigned first)
	    : base(instruction.getOperand(first)), scale(instruction.getOperand(first + 1)),
	      index(instruction.getOperand(first + 2)), displacement(instruction.getOperand(first + 3)),
	      segment(instruction.getOperand(first + 4))
	{
	}

	// The instruction's explicit memory operand. LEA has none: its address follows its result.
	static std::optional<Address> accessed_by(llvm::MachineInstr &instruction);

	llvm::MachineOperand &base, &scale, &index, &displacement, &segment;
};

class X86
{
public:
	explicit X86(const llvm::TargetMachine &machine);

	const llvm::MCInstrDesc &instruction(llvm::StringRef name) const;
	llvm::StringRef name_of(const llvm::MachineInstr &instruction) const;
	llvm::Register reg(llvm::StringRef name) const;
	// EAX for RAX, EIP for RIP; any other register as it is.
	llvm::Register low_half(llvm::Register whole) const;

private:
	const llvm::MCInstrInfo &instructions;
	llvm::StringMap<unsigned> opcodes;
	llvm::StringMap<unsigned> registers;
	llvm::DenseMap<llvm::Register, llvm::Register> low_halves;
};

} // namespace senka
