#include "confinement.h"

#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>

using namespace llvm;

namespace senka
{
namespace
{

// Later passes rebuild instructions and lose their flags, but they copy all five parts of an address. So the mark of
// a spill is a segment override, which `confine` takes off again.
constexpr StringLiteral SPILL_MARK = "SS";

// The data stack is further than this from both ends of the window, so such an offset from it cannot wrap.
constexpr unsigned NEARBY_OFFSET_BITS = 16;

Address address_of_lea(MachineInstr &lea)
{
	return {lea, 1};
}

bool is_base_plus_constant(const Address &address)
{
	return !address.index.getReg() && address.displacement.isImm();
}

bool is_near_base(const Address &address)
{
	return is_base_plus_constant(address) && isInt<NEARBY_OFFSET_BITS>(address.displacement.getImm());
}

size_t count_rsp_operands(const MachineInstr &instruction, const X86 &x86)
{
	return count_if(instruction.explicit_operands(), [&](const MachineOperand &operand) {
		return operand.isReg() && operand.getReg() == x86.reg("RSP");
	});
}

void isolate_base(MachineInstr &lea)
{
	const Address address = address_of_lea(lea);
	MachineRegisterInfo &registers = lea.getMF()->getRegInfo();
	const Register local = registers.cloneVirtualRegister(lea.getOperand(0).getReg());

	BuildMI(*lea.getParent(), lea, lea.getDebugLoc(), lea.getDesc(), local)
		.add(address.base)
		.addImm(1)
		.addReg(0)
		.addImm(0)
		.addReg(0);
	address.base.ChangeToRegister(local, /*isDef=*/false);
}

void narrow_operand(MachineOperand &operand, const X86 &x86)
{
	operand.setReg(x86.low_half(operand.getReg()));
}

// Pushes and pops also touch the control stack, and a bit test adds its register operand to the address.
bool reaches_beyond_operand(StringRef name)
{
	return name.starts_with("PUSH") || name.starts_with("POP6") ||
	       (name.starts_with("LOCK_BT") && name.contains("rm")) || (name.starts_with("BT") && name.ends_with("mr"));
}

// Each function below rewrites one kind of instruction, and returns false for a form that it cannot make safe.

bool confine_access(const Address &address, const X86 &x86)
{
	if (address.segment.getReg() == x86.reg(SPILL_MARK)) {
		address.segment.setReg(0);
		return address.base.getReg() == x86.reg("RSP") && is_base_plus_constant(address);
	}

	// The encoder adds the addr32 prefix when it sees a 32-bit register. EIZ is one that stands for no index.
	if (!address.base.getReg() && !address.index.getReg())
		address.index.setReg(x86.reg("EIZ"));
	narrow_operand(address.base, x86);
	narrow_operand(address.index, x86);
	return !address.segment.getReg();
}

// RSP points into the control stack. The program must only ever see its low half, which points into the data stack:
// otherwise two pointers to one local could differ.
bool confine_stack_address(MachineInstr &instruction, const X86 &x86)
{
	const StringRef name = x86.name_of(instruction);

	if (name == "MOV64rr") {
		instruction.setDesc(x86.instruction("MOV32rr"));
		narrow_operand(instruction.getOperand(0), x86);
		narrow_operand(instruction.getOperand(1), x86);
		return true;
	}
	if (name == "LEA64r" && is_base_plus_constant(address_of_lea(instruction))) {
		instruction.setDesc(x86.instruction("LEA64_32r"));
		narrow_operand(instruction.getOperand(0), x86);
		return true;
	}
	return name == "LEA64_32r";
}

bool confine_indirect_call(MachineInstr &call, const X86 &x86)
{
	MachineInstr *check = call.getPrevNode();
	const Register target = call.getOperand(0).getReg();

	if (!check || x86.name_of(*check) != "KCFI_CHECK" || check->getOperand(0).getReg() != target)
		return false;
	BuildMI(*call.getParent(), *check, call.getDebugLoc(), x86.instruction("MOV32rr"), x86.low_half(target))
		.addReg(x86.low_half(target));
	return true;
}

bool confine_instruction(MachineInstr &instruction, const X86 &x86)
{
	const StringRef name = x86.name_of(instruction);

	if (instruction.isMetaInstruction() || name == "KCFI_CHECK")
		return true;
	if (name == "CALL64r")
		return confine_indirect_call(instruction, x86);
	if (instruction.isCall() || instruction.isReturn() || instruction.isIndirectBranch())
		return name == "CALL64pcrel32" || name == "RET64";

	if (const std::optional<Address> address = Address::accessed_by(instruction)) {
		const bool stores_rsp =
			count_rsp_operands(instruction, x86) > (address->base.getReg() == x86.reg("RSP"));
		return !stores_rsp && !reaches_beyond_operand(name) && confine_access(*address, x86);
	}

	if (StringRef stem = name; stem.starts_with("REP_") && stem.consume_back("_64")) {
		instruction.setDesc(x86.instruction((stem + "_32").str()));
		return true;
	}

	// Only prologues and epilogues move the stack. An argument that was pushed would land on the wrong one.
	if (instruction.modifiesRegister(x86.reg("RSP"), nullptr))
		return instruction.getFlag(MachineInstr::FrameSetup) || instruction.getFlag(MachineInstr::FrameDestroy);
	if (count_rsp_operands(instruction, x86) > 0)
		return confine_stack_address(instruction, x86);

	// LLVM counts these four as accesses only to keep them in order.
	return !instruction.mayLoadOrStore() || is_contained({"MFENCE", "PAUSE", "RDTSC", "TRAP"}, name);
}

} // namespace

void isolate_stack_addresses(MachineFunction &function, const X86 &x86)
{
	for (MachineBasicBlock &block : function) {
		for (MachineInstr &instruction : block) {
			if (x86.name_of(instruction) != "LEA64r")
				continue;
			const Address address = address_of_lea(instruction);
			if (address.base.isFI() && !is_near_base(address))
				isolate_base(instruction);
		}
	}
}

void mark_spills(MachineFunction &function, const X86 &x86)
{
	const MachineFrameInfo &frame = function.getFrameInfo();

	for (MachineBasicBlock &block : function) {
		for (MachineInstr &instruction : block) {
			const std::optional<Address> address = Address::accessed_by(instruction);
			if (address && address->base.isFI() && frame.isSpillSlotObjectIndex(address->base.getIndex()))
				address->segment.setReg(x86.reg(SPILL_MARK));
		}
	}
}

void confine(MachineFunction &function, const X86 &x86, Refusals &refusals)
{
	for (MachineBasicBlock &block : function) {
		for (MachineInstr &instruction : block) {
			if (!confine_instruction(instruction, x86))
				refusals.add(instruction, "cannot confine the instruction " + x86.name_of(instruction));
		}
	}
}

} // namespace senka
