// Plants the monitor's hooks (docs/monitor.md). An event that is not asked for leaves no trace in the code.
#pragma once

#include "refusals.h"
#include "x86.h"

namespace senka
{

enum class Event : uint8_t {
	CALL,
	READ,
	WRITE,
	REFUSAL
};

class Hooks
{
public:
	// `watched` names the intrinsics whose refusals are events, without their prefix.
	Hooks(llvm::ArrayRef<Event> events, llvm::ArrayRef<std::string> watched) : events(events), watched(watched)
	{
	}

	// Before optimisation, so that what is refused does not depend on it.
	void plant_at_guarded_data(llvm::Module &program, Refusals &refusals) const;
	void plant_at_intrinsics(llvm::Module &program) const;
	// After optimisation, once the labels are final.
	void list_call_targets(llvm::Module &program);
	// After register allocation, so that nothing can come between a hook and its call.
	void plant_at_calls(llvm::MachineFunction &function, const X86 &x86, Refusals &refusals) const;

private:
	struct CallSite {
		uint32_t label;
		llvm::GlobalVariable *whitelist;
	};

	bool wants(Event event) const
	{
		return llvm::is_contained(events, event);
	}

	llvm::ArrayRef<Event> events;
	llvm::ArrayRef<std::string> watched;
	std::vector<CallSite> call_sites;
};

} // namespace senka
