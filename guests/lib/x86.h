/* Instructions and constants of the architecture, under the Intel manual's names. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define BIT(n)          (1ULL << (n))
#define KIB             BIT(10)
#define MIB             BIT(20)
#define GIB             BIT(30)
#define PAGE_SIZE       (4 * KIB)
#define LARGE_PAGE_SIZE (2 * MIB)
#define COUNT(array)    (sizeof(array) / sizeof((array)[0]))

enum exception {
	NO_EXCEPTION = -1,
	EXCEPTION_DB = 1,
	EXCEPTION_NMI = 2,
	EXCEPTION_BP = 3,
	EXCEPTION_UD = 6,
	EXCEPTION_NM = 7,
	EXCEPTION_GP = 13,
	EXCEPTION_PF = 14,
	EXCEPTION_AC = 17,
	FIRST_INTERRUPT = 32,
};

enum msr : uint32_t {
	IA32_TIME_STAMP_COUNTER = 0x10,
	IA32_APIC_BASE = 0x1b,
	IA32_TSC_ADJUST = 0x3b,
	IA32_SPEC_CTRL = 0x48,
	IA32_UMWAIT_CONTROL = 0xe1,
	IA32_SYSENTER_CS = 0x174,
	IA32_SYSENTER_ESP = 0x175,
	IA32_SYSENTER_EIP = 0x176,
	IA32_PAT = 0x277,
	IA32_U_CET = 0x6a0,
	IA32_PL3_SSP = 0x6a7,
	IA32_TSC_DEADLINE = 0x6e0,
	IA32_X2APIC = 0x800,
	IA32_EFER = 0xc0000080,
	IA32_STAR = 0xc0000081,
	IA32_LSTAR = 0xc0000082,
	IA32_CSTAR = 0xc0000083,
	IA32_FMASK = 0xc0000084,
	IA32_FS_BASE = 0xc0000100,
	IA32_GS_BASE = 0xc0000101,
	IA32_KERNEL_GS_BASE = 0xc0000102,
	IA32_TSC_AUX = 0xc0000103,
};

enum : uint64_t {
	CR0_PE = BIT(0),
	CR0_TS = BIT(3),
	CR0_AM = BIT(18),
	CR0_NW = BIT(29),
	CR0_CD = BIT(30),
	CR0_PG = BIT(31),

	CR4_PAE = BIT(5),
	CR4_OSFXSR = BIT(9),
	CR4_OSXMMEXCPT = BIT(10),
	CR4_FSGSBASE = BIT(16),
	CR4_OSXSAVE = BIT(18),
	CR4_PKE = BIT(22),

	RFLAGS_TF = BIT(8),
	RFLAGS_AC = BIT(18),

	PTE_PRESENT = BIT(0),
	PTE_WRITABLE = BIT(1),
	PTE_USER = BIT(2),
	PTE_LARGE = BIT(7),
};

/* For the control and debug registers: READ_REGISTER(cr4). */
#define READ_REGISTER(name)                                         \
	({                                                          \
		uint64_t value_;                                    \
		asm volatile("mov %%" #name ", %0" : "=r"(value_)); \
		value_;                                             \
	})
#define WRITE_REGISTER(name, value) ({ asm volatile("mov %0, %%" #name : : "r"((uint64_t)(value)) : "memory"); })

struct [[gnu::packed]] table_pointer {
	uint16_t limit;
	uint64_t base;
};

struct cpuid {
	uint32_t eax, ebx, ecx, edx;
};

static inline struct cpuid cpuid(uint32_t leaf, uint32_t subleaf)
{
	struct cpuid r;

	asm volatile("cpuid" : "=a"(r.eax), "=b"(r.ebx), "=c"(r.ecx), "=d"(r.edx) : "a"(leaf), "c"(subleaf));
	return r;
}

static inline uint64_t rdmsr(uint32_t msr)
{
	uint64_t low, high;

	asm volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr) : "memory");
	return high << 32 | low;
}

static inline void wrmsr(uint32_t msr, uint64_t value)
{
	asm volatile("wrmsr" : : "c"(msr), "a"((uint32_t)value), "d"((uint32_t)(value >> 32)) : "memory");
}

/* After all earlier instructions have completed. */
static inline uint64_t rdtsc(void)
{
	uint64_t low, high;

	asm volatile("lfence; rdtsc" : "=a"(low), "=d"(high) : : "memory");
	return high << 32 | low;
}

#define DEFINE_PORT_ACCESS(suffix, type)                                          \
	static inline type in##suffix(uint16_t port)                              \
	{                                                                         \
		type value;                                                       \
		asm volatile("in %1, %0" : "=a"(value) : "Nd"(port) : "memory");  \
		return value;                                                     \
	}                                                                         \
	static inline void out##suffix(uint16_t port, type value)                 \
	{                                                                         \
		asm volatile("out %0, %1" : : "a"(value), "Nd"(port) : "memory"); \
	}

DEFINE_PORT_ACCESS(b, uint8_t)
DEFINE_PORT_ACCESS(w, uint16_t)
DEFINE_PORT_ACCESS(l, uint32_t)

static inline void pause(void)
{
	asm volatile("pause" : : : "memory");
}

static inline void interrupts_on(void)
{
	asm volatile("sti" : : : "memory");
}

static inline void interrupts_off(void)
{
	asm volatile("cli" : : : "memory");
}

/* Interrupts are off before and after, so that a condition can be tested without a race. */
static inline void wait_for_interrupt(void)
{
	asm volatile("sti; hlt; cli" : : : "memory");
}

[[noreturn]] static inline void halt_forever(void)
{
	for (;;)
		asm volatile("cli; hlt" : : : "memory");
}
