/* What runs this guest, and how to call it. */
#pragma once

#include "x86.h"

#include <senka/hypercall.h>

enum hypervisor {
	HYPERVISOR_NONE, /* or an unknown one */
	HYPERVISOR_SENKA,
	HYPERVISOR_KVM,
	HYPERVISOR_XEN,
};

enum {
	CPUID_HYPERVISOR = 0x40000000,

	KVM_HC_VAPIC_POLL_IRQ = 1,
	KVM_HC_SCHED_YIELD = 11,

	XEN_HYPERVISOR_XEN_VERSION = 17,
	XEN_HYPERVISOR_SCHED_OP = 29,
	XEN_SCHEDOP_YIELD = 0,
	XEN_SCHEDOP_SHUTDOWN = 2,
};

extern enum hypervisor hypervisor;

void hypervisor_detect(void);
const char *hypervisor_name(void);
void xen_power_off(void);

/* Senka's convention, which is also KVM's. */
static inline int64_t hypercall(uint64_t number, uint64_t argument)
{
	asm volatile("vmcall" : "+a"(number) : "b"(argument) : "memory");
	return (int64_t)number;
}

static inline int64_t xen_hypercall(uint64_t number, uint64_t command, const void *argument)
{
	asm volatile("vmcall" : "+a"(number), "+D"(command), "+S"(argument) : : "memory");
	return (int64_t)number;
}
