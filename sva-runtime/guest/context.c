#include "guest/context.h"

#include "guest/vcpu.h"
#include "host/host.h"
#include "vmx/vmcs.h"

enum {
	MXCSR_RESET = 0x1f80
};

/* The standard format; the components that the host enables end at byte 2696. */
struct xsave_area {
	alignas(64) uint32_t x87_status[6];
	uint32_t mxcsr;
	uint32_t rest[681];
};

static const uint32_t syscall_msrs[] = {IA32_STAR, IA32_LSTAR, IA32_CSTAR, IA32_FMASK, IA32_KERNEL_GS_BASE};

static THREAD_PRIVATE struct {
	struct xsave_area xsave;
	uint64_t syscall_msrs[LENGTH(syscall_msrs)];
	uint64_t tsc_aux;
	uint64_t spec_ctrl;
	uint64_t cr2;
	uint64_t breakpoints[4];
	uint64_t dr6;
} saved;

void context_save(void)
{
	/* Under the host's XCR0: a component keeps its values while the guest has it off, and PKRU works regardless. */
	if (vcpu.xcr0 != host.xcr0)
		write_xcr0(host.xcr0);
	xsave(&saved.xsave);

#pragma clang loop unroll(full)
	for (uint32_t i = 0; i < LENGTH(syscall_msrs); i++)
		saved.syscall_msrs[i] = rdmsr(syscall_msrs[i]);
	if (host.tsc_aux)
		saved.tsc_aux = rdmsr(IA32_TSC_AUX);
	if (host.spec_ctrl)
		saved.spec_ctrl = rdmsr(IA32_SPEC_CTRL);
	saved.cr2 = read_cr2();
	saved.breakpoints[0] = read_dr0();
	saved.breakpoints[1] = read_dr1();
	saved.breakpoints[2] = read_dr2();
	saved.breakpoints[3] = read_dr3();
	saved.dr6 = read_dr6();
}

static void load_cr2_and_debug_registers(void)
{
	write_cr2(saved.cr2);
	write_dr0(saved.breakpoints[0]);
	write_dr1(saved.breakpoints[1]);
	write_dr2(saved.breakpoints[2]);
	write_dr3(saved.breakpoints[3]);
	write_dr6(saved.dr6);
}

/* XCR0 is the host's whenever no vCPU's context is loaded. */
static void load_registers(void)
{
	xrstor(&saved.xsave);

#pragma clang loop unroll(full)
	for (uint32_t i = 0; i < LENGTH(syscall_msrs); i++)
		wrmsr(syscall_msrs[i], saved.syscall_msrs[i]);
	if (host.tsc_aux)
		wrmsr(IA32_TSC_AUX, saved.tsc_aux);
	if (host.spec_ctrl)
		wrmsr(IA32_SPEC_CTRL, saved.spec_ctrl);
	load_cr2_and_debug_registers();
}

void context_load(void)
{
	vmcs_load();
	load_registers();
	if (vcpu.xcr0 != host.xcr0)
		write_xcr0(vcpu.xcr0);
	vcpu.settled = false;
}

void context_clear(void)
{
	static const struct xsave_area initial = {.mxcsr = MXCSR_RESET};

	xrstor(&initial);
}

void context_reset(void)
{

	zero_words(&saved, sizeof(saved) / 8);
	saved.xsave.mxcsr = MXCSR_RESET;
	write_xcr0(host.xcr0);
	load_registers();
}

void context_take_init(void)
{
	saved.cr2 = 0;
	zero_words(saved.breakpoints, LENGTH(saved.breakpoints));
	saved.dr6 = DR6_RESET;
	load_cr2_and_debug_registers();
}
