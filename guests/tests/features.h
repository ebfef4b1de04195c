/* Bits of CPUID. */
#pragma once

#include <guest.h>

enum cpuid_register {
	EAX,
	EBX,
	ECX,
	EDX
};

#define FEATURE(leaf, subleaf, register, bit) ((uint64_t)(leaf) << 32 | (subleaf) << 16 | (register) << 8 | (bit))

enum feature : uint64_t {
	FPU = FEATURE(1, 0, EDX, 0),
	VME = FEATURE(1, 0, EDX, 1),
	DE = FEATURE(1, 0, EDX, 2),
	PSE = FEATURE(1, 0, EDX, 3),
	TSC = FEATURE(1, 0, EDX, 4),
	MCE = FEATURE(1, 0, EDX, 7),
	PGE = FEATURE(1, 0, EDX, 13),
	FXSR = FEATURE(1, 0, EDX, 24),
	SSE = FEATURE(1, 0, EDX, 25),
	MONITOR = FEATURE(1, 0, ECX, 3),
	VMX = FEATURE(1, 0, ECX, 5),
	SMX = FEATURE(1, 0, ECX, 6),
	PCID = FEATURE(1, 0, ECX, 17),
	XSAVE = FEATURE(1, 0, ECX, 26),
	OSXSAVE = FEATURE(1, 0, ECX, 27),
	FSGSBASE = FEATURE(7, 0, EBX, 0),
	TSC_ADJUST = FEATURE(7, 0, EBX, 1),
	SMEP = FEATURE(7, 0, EBX, 7),
	SMAP = FEATURE(7, 0, EBX, 20),
	UMIP = FEATURE(7, 0, ECX, 2),
	PKU = FEATURE(7, 0, ECX, 3),
	OSPKE = FEATURE(7, 0, ECX, 4),
	WAITPKG = FEATURE(7, 0, ECX, 5),
	CET_SS = FEATURE(7, 0, ECX, 7),
	KEY_LOCKER = FEATURE(7, 0, ECX, 23),
	PKS = FEATURE(7, 0, ECX, 31),
	UINTR = FEATURE(7, 0, EDX, 5),
	CET_IBT = FEATURE(7, 0, EDX, 20),
	IBRS = FEATURE(7, 0, EDX, 26),
	LASS = FEATURE(7, 1, EAX, 6),
	LAM = FEATURE(7, 1, EAX, 26),
	RDTSCP = FEATURE(0x80000001, 0, EDX, 27),
};

static inline bool is_offered(enum feature feature)
{
	uint32_t leaf = feature >> 32;
	struct cpuid answer = cpuid(leaf, feature >> 16 & 0xff);
	uint32_t registers[] = {answer.eax, answer.ebx, answer.ecx, answer.edx};

	return leaf <= cpuid(leaf & BIT(31), 0).eax && registers[feature >> 8 & 3] >> (feature & 31) & 1;
}

static inline void xsetbv(uint32_t index, uint64_t value)
{
	asm volatile("xsetbv" : : "c"(index), "a"((uint32_t)value), "d"((uint32_t)(value >> 32)) : "memory");
}

static inline uint64_t xgetbv(uint32_t index)
{
	uint64_t low, high;

	asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(index));
	return high << 32 | low;
}

/* Turns on every register file that CPUID offers, and returns XCR0. */
static inline uint64_t enable_all_state(void)
{
	uint64_t components = cpuid(0xd, 0).eax;

	WRITE_REGISTER(cr4, READ_REGISTER(cr4) | CR4_OSFXSR | CR4_OSXMMEXCPT | CR4_OSXSAVE |
				    (is_offered(FSGSBASE) ? CR4_FSGSBASE : 0) | (is_offered(PKU) ? CR4_PKE : 0));
	xsetbv(0, components);
	return components;
}
