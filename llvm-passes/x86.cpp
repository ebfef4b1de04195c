#include "x86.h"

#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace senka
{
namespace
{

unsigned number_of(const StringMap<unsigned> &numbers, StringRef name)
{
	const auto found = numbers.find(name);

	if (found == numbers.end())
		report_fatal_error("this LLVM's x86 target has no " + name);
	return found->second;
}

} // namespace

std::optional<Address> Address::accessed_by(MachineInstr &instruction)
{
	for (const auto &[position, operand] : enumerate(instruction.getDesc().operands())) {
		if (operand.OperandType == MCOI::OPERAND_MEMORY &&
		    position + 5 <= instruction.getDesc().getNumOperands())
			return Address(instruction, position);
	}
	return std::nullopt;
}

X86::X86(const TargetMachine &machine) : instructions(*machine.getMCInstrInfo())
{
	const MCRegisterInfo &register_info = *machine.getMCRegisterInfo();

	for (unsigned opcode = 0; opcode < instructions.getNumOpcodes(); opcode++)
		opcodes[instructions.getName(opcode)] = opcode;
	for (unsigned number = 1; number < register_info.getNumRegs(); number++)
		registers[register_info.getName(number)] = number;

	for (const std::string name : {"AX", "CX", "DX", "BX", "SP", "BP", "SI", "DI", "IP"})
		low_halves[reg("R" + name)] = reg("E" + name);
	for (const std::string name : {"R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"})
		low_halves[reg(name)] = reg(name + "D");
}

const MCInstrDesc &X86::instruction(StringRef name) const
{
	return instructions.get(number_of(opcodes, name));
}

StringRef X86::name_of(const MachineInstr &instruction) const
{
	return instructions.getName(instruction.getOpcode());
}

Register X86::reg(StringRef name) const
{
	return number_of(registers, name);
}

Register X86::low_half(Register whole) const
{
	const auto found = low_halves.find(whole);

	return found == low_halves.end() ? whole : found->second;
}

} // namespace senka
