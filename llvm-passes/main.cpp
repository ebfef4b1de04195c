// senka-codegen: the core's bitcode in, one relocatable object out.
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
Error compile(Module &program, LLVMTargetMachine &machine, Mode mode, raw_pwrite_stream &object, Refusals &refusals)
{
	check_source(program, refusals);
	if (refusals.any())
		return Error::success();

	if (Error error = optimise(program, machine))
		return error;
	check_calls(program, refusals);
	if (refusals.any())
		return Error::success();

	if (mode == Mode::HARDENED)
		drop_unneeded_labels(program);
	else
		drop_labels_and_checks(program);
	return emit_object(program, machine, mode, object, refusals);
}

} // namespace

int main(int argc, char **argv)
{
	const InitLLVM llvm(argc, argv);
	const ExitOnError check("senka-codegen: error: ");

	cl::OptionCategory category("Options");
	cl::list<std::string> inputs(cl::Positional, cl::OneOrMore, cl::desc("BITCODE..."), cl::cat(category));
	cl::opt<std::string> output("o", cl::Required, cl::desc("The object to write"), cl::cat(category));
	cl::opt<Mode> mode("mode", cl::init(Mode::HARDENED), cl::desc("What to emit"), cl::cat(category),
			   cl::values(clEnumValN(Mode::HARDENED, "hardened", "confined code (the default)"),
				      clEnumValN(Mode::PLAIN, "plain", "unconfined code, for comparison")));
	cl::HideUnrelatedOptions(category);
	cl::ParseCommandLineOptions(argc, argv, "Senka's code generator\n");

	LLVMContext context;
	Refusals refusals;
	SmallString<0> object;
	raw_svector_ostream object_stream(object);
	const auto machine = check(create_target_machine());
	const auto program = check(link_program(inputs, context, refusals));

	check(compile(*program, *machine, mode, object_stream, refusals));
	if (refusals.any() || context.getDiagHandlerPtr()->HasErrors)
		return EXIT_FAILURE;

	check(writeToOutput(output, [&](raw_ostream &file) {
		file << object;
		return Error::success();
	}));
	return EXIT_SUCCESS;
}
