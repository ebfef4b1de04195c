#include "virtual_isa.h"

#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/TargetFrameLowering.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace senka
{
namespace
{

constexpr uint64_t STACK_ALIGNMENT = 16;
constexpr uint64_t RETURN_ADDRESS_SIZE = 8;
// Far below the width of the guards around the stacks, so that no frame can step over one.
constexpr uint64_t MAX_FRAME_SIZE = 4096;

// Names the feature that the virtual ISA lacks.
using Lack = std::optional<std::string>;

Lack lack_in_type(const Type &type)
{
	if (type.isFloatingPointTy())
		return "floating point";
	if (type.isVectorTy())
		return "a vector type";
	if (type.isPointerTy() && type.getPointerAddressSpace() != 0)
		return "a pointer into another address space";
	return std::nullopt;
}

bool is_allowed_intrinsic(const Function &intrinsic)
{
	switch (intrinsic.getIntrinsicID()) {
	case Intrinsic::assume:
	case Intrinsic::expect:
	case Intrinsic::expect_with_probability:
	case Intrinsic::experimental_noalias_scope_decl:
	case Intrinsic::is_constant:
	case Intrinsic::lifetime_end:
	case Intrinsic::lifetime_start:
	case Intrinsic::memcpy:
	case Intrinsic::memcpy_inline:
	case Intrinsic::memmove:
	case Intrinsic::memset:
	case Intrinsic::memset_inline:
	case Intrinsic::readcyclecounter:
	case Intrinsic::trap:
	case Intrinsic::vacopy:
	case Intrinsic::vaend:
	case Intrinsic::vastart:
	case Intrinsic::x86_rdtsc:
	case Intrinsic::x86_sse2_pause:
		return true;
	default: // pure arithmetic: bit counts, rotations, overflow checks and the like
		return !intrinsic.isTargetIntrinsic() && intrinsic.isSpeculatable() && intrinsic.doesNotAccessMemory();
	}
}

bool is_allowed_convention(CallingConv::ID convention)
{
	return convention == CallingConv::C || convention == CallingConv::PreserveNone;
}

Lack lack_in_call(const CallBase &call)
{
	const Function *callee = call.getCalledFunction();

	if (call.isInlineAsm())
		return "inline assembly";
	if (call.hasFnAttr(Attribute::ReturnsTwice))
		return "a function that returns twice";
	if (call.isMustTailCall())
		return "a forced tail call";
	if (!is_allowed_convention(call.getCallingConv()))
		return "this calling convention";
	if (call.getIntrinsicID() == Intrinsic::stacksave)
		return "a variable-length array";
	if (call.getIntrinsicID() == Intrinsic::threadlocal_address)
		return "thread-local storage";
	if (callee && callee->isIntrinsic() && !is_allowed_intrinsic(*callee))
		return ("the builtin behind " + callee->getName()).str();
	return std::nullopt;
}

Lack lack_in_local(const AllocaInst &local)
{
	if (local.isArrayAllocation() || !local.isStaticAlloca())
		return "alloca or a variable-length array";
	if (local.getAlign() > STACK_ALIGNMENT)
		return "a local aligned to more than 16 bytes";
	return lack_in_type(*local.getAllocatedType());
}

Lack lack_in_instruction(const Instruction &instruction)
{
	for (const Value *operand : instruction.operand_values()) {
		if (isa<BlockAddress>(operand))
			return "computed goto";
		if (Lack lack = lack_in_type(*operand->getType()))
			return lack;
	}
	if (Lack lack = lack_in_type(*instruction.getType()))
		return lack;
	if (isa<IndirectBrInst>(instruction))
		return "computed goto";
	if (const auto *local = dyn_cast<AllocaInst>(&instruction))
		return lack_in_local(*local);
	if (const auto *call = dyn_cast<CallBase>(&instruction))
		return lack_in_call(*call);
	return std::nullopt;
}

Lack lack_in_function(const Function &function)
{
	if (function.hasFnAttribute(Attribute::Naked))
		return "a naked function";
	if (function.hasFnAttribute(Attribute::StackAlignment) || function.hasFnAttribute("stackrealign"))
		return "stack realignment";
	if (function.hasSection())
		return "a function in a section of its own";
	if (!is_allowed_convention(function.getCallingConv()))
		return "this calling convention";
	return std::nullopt;
}

Lack lack_in_variable(const GlobalVariable &variable)
{
	if (variable.isThreadLocal())
		return "thread-local storage";
	if (variable.getSection().starts_with(".bss") && !variable.getInitializer()->isNullValue())
		return "an initial value in a zero-filled section";
	return lack_in_type(*variable.getType());
}

template <typename Place> void refuse_if(const Lack &lack, const Place &place, Refusals &refusals)
{
	if (lack)
		refusals.add(place, "core code cannot use " + *lack);
}

// Nothing would run them.
void check_startup_code(const Module &program, Refusals &refusals)
{
	for (const char *name : {"llvm.global_ctors", "llvm.global_dtors"}) {
		const GlobalVariable *table = program.getNamedGlobal(name);
		if (!table)
			continue;
		for (const Value *entry : table->getInitializer()->operand_values())
			refuse_if("a constructor or destructor", *cast<Function>(cast<User>(entry)->getOperand(1)),
				  refusals);
	}
	for (const GlobalIFunc &ifunc : program.ifuncs())
		refuse_if("an ifunc", *ifunc.getResolverFunction(), refusals);
}

// Blames each instruction and variable that uses `value` other than by calling it.
// NOLINTNEXTLINE(misc-no-recursion): constants nest
void refuse_address_uses(const Value &value, const Twine &reason, Refusals &refusals)
{
	for (const Use &use : value.uses()) {
		const User *user = use.getUser();

		if (const auto *call = dyn_cast<CallBase>(user); call && call->isCallee(&use))
			continue;
		if (const auto *instruction = dyn_cast<Instruction>(user))
			refusals.add(*instruction, reason);
		else if (const auto *global = dyn_cast<GlobalValue>(user))
			refusals.add(*global, reason);
		else
			refuse_address_uses(*user, reason, refusals);
	}
}

void check_call_target(const CallBase &call, Refusals &refusals)
{
	const auto *callee = dyn_cast<Function>(call.getCalledOperand()->stripPointerCastsAndAliases());

	if (!callee) {
		if (!call.isIndirectCall())
			refusals.add(call, "this calls a fixed address that is not a function");
		else if (!call.getOperandBundle(LLVMContext::OB_kcfi))
			refusals.add(call, "this indirect call has no label check");
	} else if (callee->isDeclaration() && !callee->isIntrinsic() && !callee->getName().starts_with("sva_")) {
		refusals.add(call, callee->getName() + " is neither defined in the core nor an sva_ intrinsic");
	}
}

} // namespace

void check_source(const Module &program, Refusals &refusals)
{
	check_startup_code(program, refusals);
	for (const GlobalVariable &variable : program.globals()) {
		if (!variable.isDeclaration())
			refuse_if(lack_in_variable(variable), variable, refusals);
	}
	for (const Function &function : program) {
		if (!function.isDeclaration())
			refuse_if(lack_in_function(function), function, refusals);
		for (const Instruction &instruction : instructions(function))
			refuse_if(lack_in_instruction(instruction), instruction, refusals);
	}
}

void check_calls(const Module &program, Refusals &refusals)
{
	for (const Function &function : program) {
		if (function.isDeclaration())
			refuse_address_uses(function, function.getName() + " is outside the core, so it has no address",
					    refusals);
		for (const Instruction &instruction : instructions(function)) {
			if (const auto *call = dyn_cast<CallBase>(&instruction))
				check_call_target(*call, refusals);
		}
	}
}

void check_machine_code(const MachineFunction &function, Refusals &refusals)
{
	const Function &source = function.getFunction();
	const uint64_t frame_size = function.getFrameInfo().getStackSize() + RETURN_ADDRESS_SIZE;

	if (frame_size > MAX_FRAME_SIZE)
		refusals.add(source, "the frame of " + source.getName() + " and what is inlined into it takes " +
					     Twine(frame_size) + " bytes; the limit is " + Twine(MAX_FRAME_SIZE));
	if (function.getSubtarget().getFrameLowering()->hasFP(function))
		refuse_if("a frame pointer", source, refusals);

	for (const MachineBasicBlock &block : function) {
		for (const MachineInstr &instruction : block) {
			if (!instruction.isCall() || !instruction.getOperand(0).isSymbol())
				continue;
			const StringRef helper = instruction.getOperand(0).getSymbolName();
			const Function *definition = source.getParent()->getFunction(helper);
			if (!definition || definition->isDeclaration())
				refuse_if(("an operation that needs the library routine " + helper).str(), instruction,
					  refusals);
		}
	}
}

} // namespace senka
