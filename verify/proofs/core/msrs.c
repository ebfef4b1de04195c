/* The platform's MSRs: any number, any value. */
#include "machine.h"

UNWIND(valid_types, 0, 9);

#include "msr.c"

static bool faulted;

enum sva_status sva_vcpu_fault(void)
{
	faulted = true;
	return SVA_OK;
}

uint64_t lapic_read_deadline(void)
{
	return 0;
}

void lapic_write_deadline(uint64_t)
{
}

PROOF(msr)
{
	uint32_t index = any(uint32_t), other = any(uint32_t);
	uint64_t value = any(uint64_t);
	const uint64_t *stored = storage(index);

	msr_reset();
	havoc(msrs);
	msr_read(any(uint32_t));
	check(implies(stored && stored == storage(other), index == other), "no two MSRs share their storage");
	check(implies(stored, __CPROVER_w_ok(stored, sizeof(*stored))), "which lies in the thread's own table");

	struct msrs before = msrs;

	faulted = false;
	msr_write(index, value);
	if (faulted)
		check(same(msrs, before), "a write that faults changes nothing");
}
