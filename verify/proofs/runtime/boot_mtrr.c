/* Any two variable MTRRs, against the SDM's rule for one address. */
#include "model/boot_world.h"

#include "mtrr.c"

UNWIND(mtrr_read, 0, 5);
UNWIND(mtrr_is_write_back, 0, 3);

static uint64_t msrs[4], default_msr;
static bool has_mtrrs;

void features_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t out[4])
{
	out[EDX] = has_mtrrs ? 1 << 12 : 0;
}

uint64_t rdmsr(uint32_t msr)
{
	check(has_mtrrs, "the CPU has MTRRs");
	if (msr == 0xfe)
		return 0x500 | LENGTH(msrs) / 2;
	return msr == 0x2ff ? default_msr : msrs[msr - 0x200];
}

/* SDM, "MTRR Precedences". */
static bool address_is_write_back(uint64_t address)
{
	bool matched = false, write_back = true;

	for (uint32_t i = 0; i < LENGTH(msrs); i += 2)
		if (msrs[i + 1] & BIT(11) && !((address ^ msrs[i]) & msrs[i + 1] & -PAGE_SIZE)) {
			matched = true;
			write_back &= (uint8_t)msrs[i] == 6;
		}
	return matched ? write_back : (uint8_t)default_msr == 6;
}

PROOF(mtrrs)
{
	uint64_t address = any(uint64_t);

	__CPROVER_havoc_object(msrs);
	havoc(default_msr);
	has_mtrrs = either();
	mtrr_read();
	if (has_mtrrs && default_msr & BIT(11) && mtrr_is_write_back(address & -UNIT_SIZE))
		check(address_is_write_back(address), "each byte of a usable unit is write-back");
}
