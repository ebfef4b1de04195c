#include "hooks.h"

#include "whitelists.h"

#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

using namespace llvm;

namespace senka
{
namespace
{

constexpr StringLiteral GUARDED_SECTION = ".bss.guarded";
constexpr uint64_t WORD_SIZE = 8;

bool is_word_access(const Use &address)
{
	auto *access = dyn_cast<Instruction>(address.getUser());

	return access && isa<LoadInst, StoreInst>(access) && getLoadStoreType(access)->isIntegerTy(64) &&
	       getLoadStoreAlignment(access) >= WORD_SIZE;
}

// NOLINTNEXTLINE(misc-no-recursion): addresses nest
void find_accesses(const GlobalVariable &variable, Value &address, SmallVector<Instruction *> &found,
		   Refusals &refusals)
{
	const std::string reason =
		variable.getName().str() + " is guarded: only load and store its 64-bit integers, by name";

	for (Use &use : address.uses()) {
		if (isa<GEPOperator>(use.getUser()))
			find_accesses(variable, *use.getUser(), found, refusals);
		else if (is_word_access(use))
			found.push_back(cast<Instruction>(use.getUser()));
		else if (const auto *instruction = dyn_cast<Instruction>(use.getUser()))
			refusals.add(*instruction, reason);
		else
			refusals.add(variable, reason);
	}
}

// The hook makes the access itself, so no value can change between its check and its use.
void replace_by_hook(Instruction &access, StringRef name, ArrayRef<Value *> arguments)
{
	const auto types = to_vector(map_range(arguments, [](Value *argument) { return argument->getType(); }));
	FunctionCallee hook =
		access.getModule()->getOrInsertFunction(name, FunctionType::get(access.getType(), types, false));
	CallInst *call = CallInst::Create(hook, arguments, "", access.getIterator());

	cast<Function>(hook.getCallee())->setCallingConv(CallingConv::PreserveMost);
	call->setCallingConv(CallingConv::PreserveMost);
	call->setDebugLoc(access.getDebugLoc());
	access.replaceAllUsesWith(call);
	access.eraseFromParent();
}

// A constant array that ends with a null pointer.
GlobalVariable *store_whitelist(Module &program, ArrayRef<Function *> functions)
{
	PointerType *pointer = PointerType::getUnqual(program.getContext());
	SmallVector<Constant *> entries(functions.begin(), functions.end());

	entries.push_back(ConstantPointerNull::get(pointer));
	Constant *array = ConstantArray::get(ArrayType::get(pointer, entries.size()), entries);
	return new GlobalVariable(program, array->getType(), /*isConstant=*/true, GlobalValue::InternalLinkage, array,
				  "whitelist");
}

} // namespace

void Hooks::plant_at_guarded_data(Module &program, Refusals &refusals) const
{
	SmallVector<Instruction *> accesses;

	for (GlobalVariable &variable : program.globals()) {
		variable.removeDeadConstantUsers();
		if (variable.getSection() == GUARDED_SECTION)
			find_accesses(variable, variable, accesses, refusals);
	}
	for (Instruction *access : accesses) {
		if (isa<LoadInst>(access) && wants(Event::READ))
			replace_by_hook(*access, "sva_hook_read", {access->getOperand(0)});
		else if (isa<StoreInst>(access) && wants(Event::WRITE))
			replace_by_hook(*access, "sva_hook_write", {access->getOperand(1), access->getOperand(0)});
	}
}

void Hooks::plant_at_intrinsics(Module &program) const
{
	for (const std::string &name : watched) {
		if (Function *intrinsic = program.getFunction("sva_" + name); intrinsic && wants(Event::REFUSAL))
			intrinsic->setName("sva_watched_" + name);
	}
}

// A call's label is all that reaches the machine code, so until then it stands for the site's number, from 1.
void Hooks::list_call_targets(Module &program)
{
	for (Function &function : program) {
		for (Instruction &instruction : instructions(function)) {
			auto *call = dyn_cast<CallBase>(&instruction);
			if (!wants(Event::CALL) || !call || !call->isIndirectCall())
				continue;
			Use &operand = call->getOperandUse(call->getBundleOperandsStartIndex());
			const auto label = static_cast<uint32_t>(cast<ConstantInt>(operand)->getZExtValue());
			call_sites.push_back({label, store_whitelist(program, whitelist_for(*call, label))});
			operand.set(ConstantInt::get(operand->getType(), call_sites.size()));
		}
	}
}

// The hook takes the target in R11 and the whitelist in R10, and keeps all registers but R10.
void Hooks::plant_at_calls(MachineFunction &function, const X86 &x86, Refusals &refusals) const
{
	const Register target = x86.reg("R11");

	for (MachineBasicBlock &block : function) {
		for (MachineInstr &check : block) {
			if (!wants(Event::CALL) || x86.name_of(check) != "KCFI_CHECK")
				continue;
			MachineInstr &call = *check.getNextNode();
			const CallSite &site = call_sites.at(check.getOperand(1).getImm() - 1);
			const auto insert = [&](StringRef name) {
				return BuildMI(block, check, call.getDebugLoc(), x86.instruction(name));
			};

			if (any_of(call.implicit_operands(), [&](const MachineOperand &operand) {
				    return operand.isReg() && operand.isUse() &&
					   x86.low_half(operand.getReg()) == x86.low_half(target);
			    }))
				refusals.add(call, "this indirect call has too many arguments in registers");
			insert("MOV32rr")
				.addDef(x86.low_half(target))
				.addReg(x86.low_half(check.getOperand(0).getReg()));
			insert("MOV32ri").addDef(x86.reg("R10D")).addGlobalAddress(site.whitelist);
			insert("CALL64pcrel32").addExternalSymbol("sva_hook_call");
			check.getOperand(0).setReg(target);
			check.getOperand(1).setImm(site.label);
			call.getOperand(0).setReg(target);
		}
	}
}

} // namespace senka
