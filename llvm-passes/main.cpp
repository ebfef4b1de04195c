// senka-codegen: the core's bitcode in, one file of assembly out.
#include "backend.h"
#include "program.h"
#include "virtual_isa.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/InitLLVM.h>

using namespace llvm;
using namespace senka;

namespace
{

// Stops after the first stage that refuses something.
Error compile(Module &program, LLVMTargetMachine &machine, Mode mode, Hooks hooks, raw_pwrite_stream &assembly,
	      Refusals &refusals)
{
	check_source(program, refusals);
	hooks.plant_at_guarded_data(program, refusals);
	hooks.plant_at_intrinsics(program);
	if (refusals.any())
		return Error::success();

	if (Error error = optimise(program, machine))
		return error;
	check_calls(program, refusals);
	if (refusals.any())
		return Error::success();

	if (mode == Mode::HARDENED) {
		drop_unneeded_labels(program);
		hooks.list_call_targets(program);
	} else {
		drop_labels_and_checks(program);
	}
	return emit_assembly(program, machine, mode, hooks, assembly, refusals);
}

} // namespace

int main(int argc, char **argv)
{
	const InitLLVM llvm(argc, argv);
	const ExitOnError check("senka-codegen: error: ");

	cl::OptionCategory category("Options");
	cl::list<std::string> inputs(cl::Positional, cl::OneOrMore, cl::desc("BITCODE..."), cl::cat(category));
	cl::opt<std::string> output("o", cl::Required, cl::desc("The assembly to write"), cl::cat(category));
	cl::opt<Mode> mode("mode", cl::init(Mode::HARDENED), cl::desc("What to emit"), cl::cat(category),
			   cl::values(clEnumValN(Mode::HARDENED, "hardened", "confined code (the default)"),
				      clEnumValN(Mode::PLAIN, "plain", "unconfined code, for comparison")));
	cl::list<Event> events("hook", cl::desc("An event at which to call the monitor"), cl::cat(category),
			       cl::values(clEnumValN(Event::CALL, "call", "an indirect call"),
					  clEnumValN(Event::READ, "read", "a load of guarded data"),
					  clEnumValN(Event::WRITE, "write", "a store to guarded data"),
					  clEnumValN(Event::REFUSAL, "refusal", "a watched intrinsic's refusal")));
	cl::list<std::string> watched("watched", cl::desc("An intrinsic that has a watched gate"), cl::cat(category));
	cl::HideUnrelatedOptions(category);
	cl::ParseCommandLineOptions(argc, argv, "Senka's code generator\n");

	LLVMContext context;
	Refusals refusals;
	SmallString<0> assembly;
	raw_svector_ostream assembly_stream(assembly);
	const auto machine = check(create_target_machine());
	const auto program = check(link_program(inputs, context, refusals));

	check(compile(*program, *machine, mode, Hooks(events, watched), assembly_stream, refusals));
	if (refusals.any() || context.getDiagHandlerPtr()->HasErrors)
		return EXIT_FAILURE;

	check(writeToOutput(output, [&](raw_ostream &file) {
		file << assembly;
		return Error::success();
	}));
	return EXIT_SUCCESS;
}
