/* Claims to need nothing, and trusts every address that the guest gives it. */
#include "calls.h"
#include "hypapp/hypapp.h"

static OUT_OF_LINE void clumsy_store(uint64_t address)
{
	*(volatile uint64_t *)address = 0;
}

static bool on_hypercall(uint32_t number, const uint64_t arguments[4], uint64_t *result)
{
	*result = 0;
	switch (number) {
	case CLUMSY_READ_GUEST:
		hypapp_read_physical(arguments[0], result, sizeof(*result));
		return true;
	case CLUMSY_WRITE_GUEST:
		hypapp_write(arguments[0], result, sizeof(*result));
		return true;
	case CLUMSY_WRITE_HOST:
		clumsy_store(arguments[0]);
		return true;
	default:
		return false;
	}
}

HYPAPP(clumsy) = {.hypercall = on_hypercall};
