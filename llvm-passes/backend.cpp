#include "backend.h"

#include "confinement.h"
#include "virtual_isa.h"

#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>

using namespace llvm;

namespace senka
{
namespace
{

constexpr StringLiteral TRIPLE = "x86_64-unknown-none-elf";
constexpr StringLiteral FEATURES = "+popcnt,-x87,-mmx,-sse,-sse2";

// LLVM offers these settings only as command-line options.
constexpr std::array<std::pair<StringLiteral, StringLiteral>, 2> LLVM_OPTIONS = {{
	// Arguments would be pushed on the control stack, and the callee would look for them on the data stack.
	{"no-x86-call-frame-opt", "true"},
	// Functions with large locals stay out of line, so that inlining seldom takes a frame past its limit.
	{"inline-max-stacksize", "512"},
}};

// A function as a machine pass. Each lambda has its own type, which gives each pass the identity that LLVM wants.
template <typename Body> class MachineStep : public MachineFunctionPass
{
public:
	explicit MachineStep(Body body) : MachineFunctionPass(identity), body(std::move(body))
	{
	}

	StringRef getPassName() const override
	{
		return "Senka";
	}

	bool runOnMachineFunction(MachineFunction &function) override
	{
		body(function);
		return true;
	}

private:
	static inline char identity;
	Body body;
};

template <typename Body> Pass *step(Body body)
{
	return new MachineStep<Body>(std::move(body));
}

} // namespace

Expected<std::unique_ptr<LLVMTargetMachine>> create_target_machine()
{
	LLVMInitializeX86TargetInfo();
	LLVMInitializeX86Target();
	LLVMInitializeX86TargetMC();
	LLVMInitializeX86AsmPrinter();

	for (const auto &[name, value] : LLVM_OPTIONS) {
		cl::Option *option = cl::getRegisteredOptions().lookup(name);
		if (!option || option->addOccurrence(0, name, value))
			return createStringError("this LLVM lacks the option " + name);
	}

	std::string problem;
	const Target *target = TargetRegistry::lookupTarget(TRIPLE, problem);
	if (!target)
		return createStringError(problem);

	TargetOptions options;
	options.TrapUnreachable = true; // no function may run on into the next
	options.NoTrapAfterNoreturn = false;
	return std::unique_ptr<LLVMTargetMachine>(static_cast<LLVMTargetMachine *>(target->createTargetMachine(
		TRIPLE, "generic", FEATURES, options, Reloc::Static, CodeModel::Small, CodeGenOptLevel::Default)));
}

Error emit_assembly(Module &program, LLVMTargetMachine &machine, Mode mode, const Hooks &hooks,
		    raw_pwrite_stream &assembly, Refusals &refusals)
{
	const X86 x86(machine);
	legacy::PassManager passes;
	auto *module_info = new MachineModuleInfoWrapperPass(&machine);
	TargetPassConfig *pipeline = machine.createPassConfig(passes);

	passes.add(pipeline);
	passes.add(module_info);
	if (mode == Mode::HARDENED) {
		pipeline->insertPass(&FinalizeISelID, step([&](auto &code) { isolate_stack_addresses(code, x86); }));
		pipeline->insertPass(&ShrinkWrapID, step([&](auto &code) { mark_spills(code, x86); }));
	}
	if (pipeline->addISelPasses())
		return createStringError("LLVM cannot select x86 instructions");
	pipeline->addMachinePasses();
	pipeline->setInitialized();

	passes.add(step([&](auto &code) { check_machine_code(code, refusals); }));
	if (mode == Mode::HARDENED) {
		passes.add(step([&](auto &code) { hooks.plant_at_calls(code, x86, refusals); }));
		passes.add(step([&](auto &code) { confine(code, x86, refusals); }));
	}
	if (machine.addAsmPrinter(passes, assembly, nullptr, CodeGenFileType::AssemblyFile,
				  module_info->getMMI().getContext()))
		return createStringError("LLVM cannot write x86 assembly");

	passes.run(program);
	return Error::success();
}

} // namespace senka
