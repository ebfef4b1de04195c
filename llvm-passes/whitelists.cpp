#include "whitelists.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

#include <numeric>

using namespace llvm;

// NOLINTBEGIN(misc-no-recursion): values nest, and STEP_LIMIT bounds the depth
namespace senka
{
namespace
{

constexpr int64_t POINTER_SIZE = 8;
constexpr unsigned STEP_LIMIT = 2000; // also ends the search around a loop

// The addresses `object + offset + stride * N`, for any N.
struct Place {
	GlobalObject *object;
	int64_t offset = 0;
	int64_t stride = 0;
};

using Places = SmallVector<Place>;

int64_t modulo(int64_t value, int64_t divisor)
{
	return (value % divisor + divisor) % divisor;
}

bool may_overlap(const Place &pointer, const Place &stored, int64_t stored_size)
{
	const int64_t distance = pointer.offset - stored.offset, period = std::gcd(pointer.stride, stored.stride);

	if (!period)
		return distance > -POINTER_SIZE && distance < stored_size;
	return modulo(distance, period) < stored_size || modulo(-distance, period) < POINTER_SIZE;
}

// Follows a pointer back to where it came from. Each function adds to `found`, and returns false if it loses track.
class PointerFlow
{
public:
	explicit PointerFlow(const DataLayout &layout) : layout(layout)
	{
	}

	bool trace(Value &value, Places &found)
	{
		if (++steps > STEP_LIMIT)
			return false;
		if (isa<ConstantPointerNull, UndefValue>(value))
			return true;
		if (auto *object = dyn_cast<GlobalObject>(&value)) {
			found.push_back({object});
			return true;
		}
		if (auto *element = dyn_cast<GEPOperator>(&value))
			return trace_each(*element->getPointerOperand(), [&](Place place) {
				return advance(place, *element) && (found.push_back(place), true);
			});
		if (auto *load = dyn_cast<LoadInst>(&value))
			return trace_each(*load->getPointerOperand(),
					  [&](const Place &place) { return trace_contents(place, found); });
		if (auto *choice = dyn_cast<SelectInst>(&value))
			return trace(*choice->getTrueValue(), found) && trace(*choice->getFalseValue(), found);
		if (isa<PHINode, FreezeInst>(value))
			return all_of(cast<User>(value).operands(), [&](Use &source) { return trace(*source, found); });
		if (auto *argument = dyn_cast<Argument>(&value))
			return trace_callers(*argument, found);
		if (auto *call = dyn_cast<CallBase>(&value))
			return trace_results(call->getCalledFunction(), found);
		return false;
	}

private:
	bool trace_each(Value &pointer, function_ref<bool(const Place &)> visit)
	{
		Places places;

		return trace(pointer, places) && all_of(places, visit);
	}

	bool advance(Place &place, const GEPOperator &element) const
	{
		MapVector<Value *, APInt> scales;
		APInt constant(64, 0);

		if (!element.collectOffset(layout, 64, scales, constant))
			return false;
		place.offset += constant.getSExtValue();
		for (const auto &[index, scale] : scales)
			place.stride = std::gcd(place.stride, scale.getSExtValue());
		return true;
	}

	bool trace_callers(Argument &argument, Places &found)
	{
		Function &function = *argument.getParent();

		return function.hasLocalLinkage() && !argument.hasByValAttr() && all_of(function.uses(), [&](Use &use) {
			       auto *call = dyn_cast<CallBase>(use.getUser());
			       return call && call->isCallee(&use) && call->getCalledFunction() &&
				      trace(*call->getArgOperand(argument.getArgNo()), found);
		       });
	}

	bool trace_results(Function *callee, Places &found)
	{
		return callee && !callee->isDeclaration() && all_of(*callee, [&](BasicBlock &block) {
			       auto *end = dyn_cast<ReturnInst>(block.getTerminator());
			       return !end || trace(*end->getReturnValue(), found);
		       });
	}

	bool trace_contents(const Place &place, Places &found)
	{
		auto *variable = dyn_cast<GlobalVariable>(place.object);

		if (!variable || !variable->hasDefinitiveInitializer() || !trace_initial(*variable, place, found))
			return false;
		return variable->isConstant() ||
		       (variable->hasLocalLinkage() && trace_stores(*variable, {variable}, place, found));
	}

	bool trace_initial(GlobalVariable &variable, const Place &place, Places &found)
	{
		const auto size = static_cast<int64_t>(layout.getTypeAllocSize(variable.getValueType()));
		Constant *initial = variable.getInitializer();

		if (initial->isNullValue())
			return true;
		for (int64_t at = place.stride ? modulo(place.offset, place.stride) : place.offset; at < size;
		     at += place.stride ? place.stride : size) {
			Constant *held = ConstantFoldLoadFromConst(initial, variable.getType(), APInt(64, at), layout);
			if (!held || !trace(*held, found))
				return false;
		}
		return true;
	}

	// `address` points at `reached`. A use that is no plain access lets others store there unseen.
	bool trace_stores(Value &address, const Place &reached, const Place &wanted, Places &found)
	{
		return all_of(address.uses(), [&](Use &use) {
			if (auto *element = dyn_cast<GEPOperator>(use.getUser())) {
				Place next = reached;
				return advance(next, *element) && trace_stores(*element, next, wanted, found);
			}
			auto *store = dyn_cast<StoreInst>(use.getUser());
			if (!store || use.getOperandNo() != StoreInst::getPointerOperandIndex())
				return isa<LoadInst, ICmpInst>(use.getUser());
			Value &value = *store->getValueOperand();
			const auto size = static_cast<int64_t>(layout.getTypeStoreSize(value.getType()));
			return !may_overlap(wanted, reached, size) ||
			       (value.getType()->isPointerTy() && trace(value, found));
		});
	}

	const DataLayout &layout;
	unsigned steps = 0;
};

bool has_label(const Function &function, uint32_t label)
{
	const MDNode *type = function.getMetadata(LLVMContext::MD_kcfi_type);

	return type && mdconst::extract<ConstantInt>(type->getOperand(0))->getZExtValue() == label;
}

} // namespace

SmallVector<Function *> whitelist_for(CallBase &call, uint32_t label)
{
	Module &program = *call.getModule();
	Places sources;
	const bool known = PointerFlow(program.getDataLayout()).trace(*call.getCalledOperand(), sources);
	SmallVector<Function *> whitelist;

	for (Function &function : program) {
		const auto is_this = [&](const Place &place) { return place.object == &function; };
		if (has_label(function, label) && (!known || any_of(sources, is_this)))
			whitelist.push_back(&function);
	}
	return whitelist;
}

} // namespace senka
// NOLINTEND(misc-no-recursion)
