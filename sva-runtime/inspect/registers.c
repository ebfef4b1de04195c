/* An inspectable vCPU's registers. Nothing here is host state, and the host runs with DR7 clear. */
#include "inspect/inspect.h"

enum : uint64_t {
	RFLAGS_SETTABLE = 0x3d7fd5, /* all that exist but VM */
	DR7_SETTABLE = 0xffff03ff,  /* and but GD */
};

static const uint16_t fields_from_dr7[] = {
	GUEST_DR7,
	GUEST_RIP,
	GUEST_RFLAGS,
	GUEST_ES_SELECTOR,
	GUEST_ES_SELECTOR + 2 * CS,
	GUEST_ES_SELECTOR + 2 * SS,
	GUEST_ES_SELECTOR + 2 * DS,
	GUEST_ES_SELECTOR + 2 * FS,
	GUEST_ES_SELECTOR + 2 * GS,
	GUEST_ES_BASE + 2 * FS,
	GUEST_ES_BASE + 2 * GS,
	GUEST_EFER,
	GUEST_CR3,
};

static uint64_t merged(uint64_t old, uint64_t new, uint64_t mask)
{
	return (old & ~mask) | (new &mask);
}

enum sva_status inspect_registers(uint32_t window)
{
	uint64_t values[SVA_REGISTERS];

	if (!inspect_may_use_vcpu())
		return SVA_DENIED;
	if (!fits(window, sizeof(values), BIT(32)))
		return SVA_INVALID;
	for (uint32_t i = 0; i < GENERAL_REGISTERS; i++)
		values[i] = vcpu_register(i);
	for (uint32_t i = 0; i < LENGTH(fields_from_dr7); i++)
		values[SVA_DR7 + i] = vmread(fields_from_dr7[i]);
	values[SVA_DR0] = read_dr0();
	values[SVA_DR0 + 1] = read_dr1();
	values[SVA_DR0 + 2] = read_dr2();
	values[SVA_DR0 + 3] = read_dr3();
	values[SVA_DR6] = read_dr6();
	values[SVA_CR0] = merged(vmread(GUEST_CR0), vmread(CR0_READ_SHADOW), vmread(CR0_MASK));
	values[SVA_CR4] = merged(vmread(GUEST_CR4), vmread(CR4_READ_SHADOW), vmread(CR4_MASK));
	values[SVA_CR2] = read_cr2();
	values[SVA_PRIVILEGE] = vcpu_privilege();
	copy_bytes(window_pointer(window), values, sizeof(values));
	return SVA_OK;
}

enum sva_status inspect_set_register(uint32_t index, uint64_t value)
{
	if (!inspect_may_use_vcpu())
		return SVA_DENIED;
	if (index < GENERAL_REGISTERS)
		vcpu_set_register(index, 8, value);
	else if (index == SVA_DR0)
		write_dr0(value);
	else if (index == SVA_DR0 + 1)
		write_dr1(value);
	else if (index == SVA_DR0 + 2)
		write_dr2(value);
	else if (index == SVA_DR0 + 3)
		write_dr3(value);
	else if (index == SVA_DR6)
		write_dr6((uint32_t)value); /* an upper bit would fault in the host */
	else if (index == SVA_DR7)
		vmwrite(GUEST_DR7, merged(DR7_RESET, value, DR7_SETTABLE));
	else if (index == SVA_RIP)
		vmwrite(GUEST_RIP, value);
	else if (index == SVA_RFLAGS)
		vmwrite(GUEST_RFLAGS, merged(vmread(GUEST_RFLAGS), value, RFLAGS_SETTABLE));
	else
		return SVA_INVALID;
	vcpu.settled = false; /* IF may have changed */
	return SVA_OK;
}
