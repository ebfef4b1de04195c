/* A feature works, or CPUID does not offer it. */
#include "features.h"
#include "case.h"

/* Runs with RAX, RCX and RDX zero, and RDI pointing at zeroed, aligned memory. */
#define PROBE(leaf, subleaf, register, bit, code)                           \
	do {                                                                \
		if (is_offered(FEATURE(leaf, subleaf, register, bit))) {    \
			fill_memory((uint64_t)scratch, sizeof(scratch), 0); \
			CHECK_RAISES(NO_EXCEPTION, RUN(code), "%s", code);  \
		}                                                           \
	} while (0)
#define RUN(code)                                                                  \
	asm volatile("xor %%eax, %%eax; xor %%ecx, %%ecx; xor %%edx, %%edx; " code \
		     :                                                             \
		     : "D"(scratch)                                                \
		     : "rax", "rbx", "rcx", "rdx", "memory", "cc")
#define READ_MSR(number)  "mov $" #number ", %%ecx; rdmsr"
#define WRITE_MSR(number) "mov $" #number ", %%ecx; wrmsr"

alignas(PAGE_SIZE) static uint8_t scratch[3 * PAGE_SIZE];

CASE(features, vector_instructions)
{
	enable_all_state();
	PROBE(1, 0, EDX, 0, "fninit; fld1; fstpl (%%rdi)");
	PROBE(1, 0, EDX, 23, "pxor %%mm0, %%mm0; emms");
	PROBE(1, 0, EDX, 26, "addpd (%%rdi), %%xmm0");
	PROBE(1, 0, ECX, 1, "pclmulqdq $0, %%xmm0, %%xmm0");
	PROBE(1, 0, ECX, 12, "vfmadd132ps %%ymm0, %%ymm0, %%ymm0");
	PROBE(1, 0, ECX, 25, "aesenc %%xmm0, %%xmm0");
	PROBE(1, 0, ECX, 28, "vzeroall");
	PROBE(1, 0, ECX, 29, "vcvtph2ps %%xmm0, %%ymm0");
	PROBE(7, 0, EBX, 5, "vpaddq %%ymm0, %%ymm0, %%ymm0");
	PROBE(7, 0, EBX, 16, "vpaddq %%zmm31, %%zmm31, %%zmm31; kxorw %%k1, %%k1, %%k1");
	PROBE(7, 0, EBX, 29, "sha1msg1 %%xmm0, %%xmm0");
	PROBE(7, 0, EBX, 30, "vpaddb %%zmm0, %%zmm0, %%zmm0");
	PROBE(7, 0, ECX, 1, "vpermb %%zmm0, %%zmm0, %%zmm0");
	PROBE(7, 0, ECX, 8, "gf2p8mulb %%xmm0, %%xmm0");
	PROBE(7, 0, ECX, 9, "vaesenc %%ymm0, %%ymm0, %%ymm0");
	PROBE(7, 0, EDX, 23, "vaddph %%zmm0, %%zmm0, %%zmm0");
	PROBE(7, 0, EDX, 24, "ldtilecfg (%%rdi); tilerelease");
	PROBE(7, 1, EAX, 4, "%{vex%} vpdpbusd %%ymm0, %%ymm0, %%ymm0");
}

CASE(features, general_instructions)
{
	enable_all_state();
	PROBE(1, 0, EDX, 19, "clflush (%%rdi)");
	PROBE(1, 0, ECX, 13, "cmpxchg16b (%%rdi)");
	PROBE(1, 0, ECX, 22, "movbe (%%rdi), %%eax");
	PROBE(1, 0, ECX, 30, "rdrand %%rax");
	PROBE(7, 0, EBX, 0, "rdgsbase %%rax; wrgsbase %%rax");
	PROBE(7, 0, EBX, 8, "pdep %%rax, %%rax, %%rax");
	PROBE(7, 0, EBX, 11, "xtest");
	PROBE(7, 0, EBX, 18, "rdseed %%rax");
	PROBE(7, 0, EBX, 19, "adcx %%rax, %%rax");
	PROBE(7, 0, EBX, 23, "clflushopt (%%rdi)");
	PROBE(7, 0, EBX, 24, "clwb (%%rdi)");
	PROBE(7, 0, ECX, 27, "movdiri %%rax, (%%rdi)");
	PROBE(7, 0, ECX, 28, "movdir64b 64(%%rdi), %%rdi");
	PROBE(7, 0, EDX, 14, "serialize");
}

/* VMX has a control or an exit for each of these. */
CASE(features, system_instructions)
{
	enable_all_state();
	PROBE(1, 0, EDX, 24, "fxsave64 (%%rdi); fxrstor64 (%%rdi)");
	PROBE(1, 0, ECX, 3, "mov %%rdi, %%rax; monitor");
	PROBE(1, 0, ECX, 26, "dec %%eax; xsave64 (%%rdi); xrstor64 (%%rdi)");
	PROBE(7, 0, EBX, 10, "mov $2, %%eax; invpcid (%%rdi), %%rax");
	PROBE(7, 0, ECX, 3, "rdpkru; wrpkru");
	PROBE(7, 0, ECX, 5, "umonitor %%rdi; tpause %%ecx; umwait %%ecx");
	PROBE(7, 0, ECX, 22, "rdpid %%rax");
	PROBE(0xd, 1, EAX, 0, "dec %%eax; xsaveopt64 (%%rdi)");
	PROBE(0xd, 1, EAX, 1, "dec %%eax; xsavec64 (%%rdi)");
	PROBE(0xd, 1, EAX, 2, "inc %%ecx; xgetbv");
	PROBE(0xd, 1, EAX, 3, "dec %%eax; xsaves64 (%%rdi); xrstors64 (%%rdi)");
	PROBE(0x80000001, 0, EDX, 27, "rdtscp");
	PROBE(0x80000008, 0, EBX, 9, "wbnoinvd");
	CHECK_RAISES(NO_EXCEPTION, RUN("wbinvd"));
	if (cpuid(0xa, 0).eax & 0xff)
		CHECK_RAISES(NO_EXCEPTION, RUN("rdpmc"));
}

/* The MSRs that Linux touches unchecked once it sees the bit. */
CASE(features, msrs)
{
	PROBE(1, 0, EDX, 11, READ_MSR(0x174));
	PROBE(1, 0, EDX, 12, READ_MSR(0xfe) ";" READ_MSR(0x2ff));
	PROBE(1, 0, EDX, 14, READ_MSR(0x179) ";" READ_MSR(0x17a));
	PROBE(1, 0, EDX, 16, READ_MSR(0x277));
	PROBE(1, 0, EDX, 21, READ_MSR(0x600));
	PROBE(1, 0, EDX, 22, READ_MSR(0x19c));
	PROBE(1, 0, ECX, 5, READ_MSR(0x480));
	PROBE(1, 0, ECX, 7, READ_MSR(0x198));
	PROBE(1, 0, ECX, 15, READ_MSR(0x345));
	PROBE(1, 0, ECX, 24, READ_MSR(0x6e0));
	PROBE(6, 0, EAX, 7, READ_MSR(0x770));
	PROBE(6, 0, ECX, 0, READ_MSR(0xe7) ";" READ_MSR(0xe8));
	PROBE(6, 0, ECX, 3, READ_MSR(0x1b0));
	PROBE(7, 0, EBX, 1, READ_MSR(0x3b));
	PROBE(7, 0, EBX, 12, READ_MSR(0xc8f));
	PROBE(7, 0, EBX, 14, READ_MSR(0xd90));
	PROBE(7, 0, EBX, 25, READ_MSR(0x570));
	PROBE(7, 0, ECX, 5, READ_MSR(0xe1));
	PROBE(7, 0, ECX, 7, READ_MSR(0x6a0) ";" READ_MSR(0x6a2) ";" READ_MSR(0x6a7) ";" READ_MSR(0x6a8));
	PROBE(7, 0, ECX, 13, READ_MSR(0x982));
	PROBE(7, 0, ECX, 31, READ_MSR(0x6e1));
	PROBE(7, 0, EDX, 5, READ_MSR(0x985));
	PROBE(7, 0, EDX, 19, READ_MSR(0x14ce));
	PROBE(7, 0, EDX, 20, READ_MSR(0x6a2));
	PROBE(7, 0, EDX, 26, WRITE_MSR(0x48) "; inc %%eax;" WRITE_MSR(0x49));
	PROBE(7, 0, EDX, 28, "inc %%eax;" WRITE_MSR(0x10b));
	PROBE(7, 0, EDX, 29, READ_MSR(0x10a));
	PROBE(7, 0, EDX, 30, READ_MSR(0xcf));
	PROBE(0xd, 1, EAX, 3, WRITE_MSR(0xda0));
	PROBE(0xd, 1, EAX, 4, READ_MSR(0x1c4));
}

CASE(withheld, instructions_fault)
{
	CHECK(!is_offered(VMX));
	CHECK_RAISES(EXCEPTION_UD, RUN("vmxon (%%rdi)"));
	CHECK_RAISES(EXCEPTION_UD, RUN("vmxoff"));
	CHECK_RAISES(EXCEPTION_UD, RUN("vmclear (%%rdi)"));
	CHECK_RAISES(EXCEPTION_UD, RUN("vmptrld (%%rdi)"));
	CHECK_RAISES(EXCEPTION_UD, RUN("vmptrst (%%rdi)"));
	CHECK_RAISES(EXCEPTION_UD, RUN("vmread %%rax, %%rax"));
	CHECK_RAISES(EXCEPTION_UD, RUN("vmwrite %%rax, %%rax"));
	CHECK_RAISES(EXCEPTION_UD, RUN("vmlaunch"));
	CHECK_RAISES(EXCEPTION_UD, RUN("vmresume"));
	CHECK_RAISES(EXCEPTION_UD, RUN("vmfunc"));
	CHECK_RAISES(EXCEPTION_UD, RUN("invept (%%rdi), %%rax"));
	CHECK_RAISES(EXCEPTION_UD, RUN("invvpid (%%rdi), %%rax"));
	CHECK_RAISES(EXCEPTION_UD, RUN("getsec"));
	CHECK_RAISES(EXCEPTION_UD, RUN("rsm"));
	CHECK_RAISES(EXCEPTION_GP, RUN(READ_MSR(0x480)));
	if (!is_offered(MONITOR)) {
		CHECK_RAISES(EXCEPTION_UD, RUN("mov %%rdi, %%rax; monitor"));
		CHECK_RAISES(EXCEPTION_UD, RUN("mwait"));
	}
	if (!(cpuid(0xa, 0).eax & 0xff))
		CHECK_RAISES(EXCEPTION_GP, RUN("rdpmc"));
}

CASE(withheld, invd_loses_nothing)
{
	scratch[0] = 1;
	CHECK_RAISES(NO_EXCEPTION, RUN("invd"));
	CHECK_EQUAL(scratch[0], 1);
}
