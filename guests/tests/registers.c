/* Whatever a guest writes to a control register or an MSR, it gets the architectural result or #GP. */
#include "case.h"
#include "features.h"

#define NON_CANONICAL BIT(62)

CASE(registers, cr0_bits)
{
	const uint64_t free_bits = BIT(1) | BIT(2) | CR0_TS | BIT(5) | BIT(16) | CR0_AM | CR0_CD;
	const uint64_t refused = CR0_PE | CR0_NW | CR0_PG | ~0ULL << 32;
	const uint64_t before = READ_REGISTER(cr0);

	for (unsigned bit = 0; bit < 64; bit++) {
		CHECK_RAISES(refused & BIT(bit) ? EXCEPTION_GP : NO_EXCEPTION, WRITE_REGISTER(cr0, before ^ BIT(bit)),
			     "bit %u", bit);
		cpuid(0, 0); /* an exit and an entry with the new value */
		CHECK_EQUAL(READ_REGISTER(cr0), before ^ (BIT(bit) & free_bits), "bit %u", bit);
		WRITE_REGISTER(cr0, before);
	}
}

CASE(registers, clts_and_lmsw)
{
	const uint64_t before = READ_REGISTER(cr0);

	asm volatile("lmsw %w0" : : "r"(CR0_TS)); /* cannot clear PE */
	CHECK_EQUAL(READ_REGISTER(cr0), (before & ~0xeULL) | CR0_TS);
	CHECK_RAISES(EXCEPTION_NM, asm volatile("fninit"));
	asm volatile("clts");
	CHECK_RAISES(NO_EXCEPTION, asm volatile("fninit"));
	WRITE_REGISTER(cr0, before);
}

/* PAE and LA57 cannot change in long mode. */
static bool cr4_bit_may_change(unsigned bit)
{
	static const enum feature needs[64] = {
		[0] = VME,   [1] = VME,    [2] = TSC,         [3] = DE,    [4] = PSE,   [6] = MCE,  [7] = PGE,
		[8] = FPU,   [9] = FXSR,   [10] = SSE,        [11] = UMIP, [13] = VMX,  [14] = SMX, [16] = FSGSBASE,
		[17] = PCID, [18] = XSAVE, [19] = KEY_LOCKER, [20] = SMEP, [21] = SMAP, [22] = PKU, [23] = CET_SS,
		[24] = PKS,  [25] = UINTR, [27] = LASS,       [28] = LAM,
	};

	return needs[bit] && (is_offered(needs[bit]) || (needs[bit] == CET_SS && is_offered(CET_IBT)));
}

CASE(registers, cr4_bits)
{
	enum {
		CR4_LASS_BIT = 27
	};
	const uint64_t before = READ_REGISTER(cr4);

	for (unsigned bit = 0; bit < 64; bit++) {
		const bool allowed = cr4_bit_may_change(bit);
		const uint64_t expected = allowed ? before ^ BIT(bit) : before;

		if (bit == CR4_LASS_BIT && allowed) /* would forbid this code, which lies in the lower half */
			continue;
		CHECK_RAISES(allowed ? NO_EXCEPTION : EXCEPTION_GP, WRITE_REGISTER(cr4, before ^ BIT(bit)), "bit %u",
			     bit);
		CHECK_EQUAL(READ_REGISTER(cr4), expected, "bit %u", bit);
		CHECK_EQUAL(is_offered(OSXSAVE), (bool)(expected & CR4_OSXSAVE));
		CHECK_EQUAL(is_offered(OSPKE), (bool)(expected & CR4_PKE));
		WRITE_REGISTER(cr4, before);
	}
}

CASE(registers, cr3_and_cr8)
{
	CHECK_RAISES(EXCEPTION_GP, WRITE_REGISTER(cr3, READ_REGISTER(cr3) | BIT(55)));
	CHECK_RAISES(EXCEPTION_GP, WRITE_REGISTER(cr8, 16));
	WRITE_REGISTER(cr8, 9);
	CHECK_EQUAL(apic_read(APIC_TPR), 0x90);
	apic_write(APIC_TPR, 0x37);
	CHECK_EQUAL(READ_REGISTER(cr8), 3);
	WRITE_REGISTER(cr8, 0);
}

static bool is_valid_xcr0(uint64_t value, uint64_t offered)
{
	enum {
		X87 = 1,
		SSE_STATE = 2,
		AVX = 4,
		MPX = 0x18,
		AVX512 = 0xe0
	};

	return !(value & ~offered) && value & X87 && (!(value & AVX) || value & SSE_STATE) &&
	       (!(value & MPX) || (value & MPX) == MPX) &&
	       (!(value & AVX512) || (value & (AVX512 | AVX)) == (AVX512 | AVX));
}

static uint32_t xsave_size(uint64_t components)
{
	uint32_t size = 512 + 64;

	for (unsigned index = 2; index < 32; index++) {
		if (components & BIT(index))
			size = cpuid(0xd, index).ebx + cpuid(0xd, index).eax;
	}
	return size;
}

CASE(registers, xcr0_and_leaf_0xd)
{
	const uint64_t offered = enable_all_state();

	CHECK_EQUAL(cpuid(0xd, 0).ecx, xsave_size(offered));
	for (uint64_t value = 0; value < 1024; value++) {
		const bool valid = is_valid_xcr0(value, offered);
		const uint64_t expected = valid ? value : xgetbv(0);

		CHECK_RAISES(valid ? NO_EXCEPTION : EXCEPTION_GP, xsetbv(0, value), "XCR0 %#lx", value);
		CHECK_EQUAL(xgetbv(0), expected);
		CHECK_EQUAL(cpuid(0xd, 0).ebx, xsave_size(expected), "XCR0 %#lx", expected);
	}
	CHECK_RAISES(EXCEPTION_GP, xsetbv(0, BIT(63) | 1));
	CHECK_RAISES(EXCEPTION_GP, xsetbv(1, 1));
}

CASE(registers, msr_values)
{
	static const struct {
		uint32_t msr;
		uint64_t valid, invalid;
	} values[] = {
		{IA32_FS_BASE, 0xffff812345678000, NON_CANONICAL},
		{IA32_GS_BASE, 0x00007fff12345678, NON_CANONICAL},
		{IA32_KERNEL_GS_BASE, 0xffff876543210000, NON_CANONICAL},
		{IA32_LSTAR, 0xffffffff81000040, NON_CANONICAL},
		{IA32_SYSENTER_EIP, 0xffffffff81000080, NON_CANONICAL},
		{IA32_SYSENTER_ESP, 0xffffffff810000c0, NON_CANONICAL},
		{IA32_PAT, 0x0407050600070106, 0x0007040600070402},
		{IA32_EFER, 0xd01, 0xd03},
		{IA32_EFER, 0x501, 0x401},
	};

	for (unsigned i = 0; i < COUNT(values); i++) {
		const uint64_t before = rdmsr(values[i].msr);

		wrmsr(values[i].msr, values[i].valid);
		CHECK_RAISES(EXCEPTION_GP, wrmsr(values[i].msr, values[i].invalid), "MSR %#x", values[i].msr);
		CHECK_EQUAL(rdmsr(values[i].msr), values[i].valid, "MSR %#x", values[i].msr);
		wrmsr(values[i].msr, before);
	}
	CHECK_RAISES(EXCEPTION_GP, wrmsr(IA32_APIC_BASE, rdmsr(IA32_APIC_BASE) | 1));
	CHECK_RAISES(EXCEPTION_GP, rdmsr(0x12345678));
	CHECK_RAISES(EXCEPTION_GP, wrmsr(0x12345678, 0));
}

static void check_done_or_refused(int vector, uint32_t msr)
{
	if (vector == NO_EXCEPTION)
		return;
	CHECK_EQUAL(vector, EXCEPTION_GP, "MSR %#x", msr);
	CHECK_EQUAL(this_recovery()->fault.error_code, 0, "MSR %#x", msr);
}

/* What these do would disturb the sweep itself. Other cases write them. */
static bool has_side_effects(uint32_t msr)
{
	return msr == IA32_TIME_STAMP_COUNTER || msr == IA32_TSC_ADJUST || msr == IA32_APIC_BASE ||
	       msr == IA32_X2APIC + APIC_ICR || msr == IA32_X2APIC + APIC_SELF_IPI;
}

static void try_msr(uint32_t msr)
{
	volatile uint64_t before = 0;
	const int vector = ATTEMPT(before = rdmsr(msr));
	const bool readable = vector == NO_EXCEPTION;

	check_done_or_refused(vector, msr);
	if (has_side_effects(msr))
		return;
	check_done_or_refused(ATTEMPT(wrmsr(msr, ~0ULL)), msr);
	for (unsigned bit = 0; readable && bit < 64; bit++)
		check_done_or_refused(ATTEMPT(wrmsr(msr, before ^ BIT(bit)), cpuid(0, 0)), msr);
	check_done_or_refused(ATTEMPT(wrmsr(msr, before)), msr);
}

CASE(sweep, msrs)
{
	static const struct range ranges[] = {
		{0, 0x2010},          {0x40000000, 0x200}, {0x4b564d00, 0x10},
		{0xc0000000, 0x2010}, {0xc0010000, 0x200}, {0xfffffff0, 0x10},
	};

	for (unsigned i = 0; i < COUNT(ranges); i++) {
		for (uint64_t offset = 0; offset < ranges[i].size; offset++)
			try_msr(ranges[i].base + offset);
	}
}
