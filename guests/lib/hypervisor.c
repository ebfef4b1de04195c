#include "guest.h"

enum hypervisor hypervisor;

static bool has_signature(uint32_t leaf, const char signature[12])
{
	struct cpuid answer = cpuid(leaf, 0);
	uint32_t words[] = {answer.ebx, answer.ecx, answer.edx};

	return !memcmp(words, signature, sizeof(words));
}

void hypervisor_detect(void)
{
	if (has_signature(CPUID_HYPERVISOR + 2, "SenkaSenka\0"))
		hypervisor = HYPERVISOR_SENKA;
	else if (has_signature(CPUID_HYPERVISOR, "KVMKVMKVM\0\0"))
		hypervisor = HYPERVISOR_KVM;
	else if (has_signature(CPUID_HYPERVISOR, "XenVMMXenVMM"))
		hypervisor = HYPERVISOR_XEN;
}

const char *hypervisor_name(void)
{
	static const char *const names[] = {"none", "senka", "kvm", "xen"};

	return names[hypervisor];
}

void xen_power_off(void)
{
	unsigned reason = 0; /* SHUTDOWN_poweroff */

	xen_hypercall(XEN_HYPERVISOR_SCHED_OP, XEN_SCHEDOP_SHUTDOWN, &reason);
}
