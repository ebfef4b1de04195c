/*
 * Boot is trusted, and runs before the core with the low 4 GiB mapped at their own addresses. That map ends when
 * each CPU enters its idle thread.
 */
#pragma once

#include "host/host.h"

#define BOOT_MAPPED_LIMIT BIT(32)

/* From the linker script. */
extern char runtime_data[], runtime_end[], core_data[], core_end[];
extern char core_thread_end[], core_domain_end[], core_control_end[], runtime_thread_end[], inspectable_thread_end[];

/* For what the user can put right, so it has no backtrace. */
#define boot_fail(format, ...)                                            \
	do {                                                              \
		report_begin();                                           \
		report("senka: " format "\n" __VA_OPT__(, ) __VA_ARGS__); \
		report_end();                                             \
	} while (0)

/* The core's image follows the runtime's. */
static inline uint64_t core_physical(const void *address)
{
	return host_physical(runtime_end) + ((uintptr_t)address - CORE_BASE);
}

static inline struct sva_system *boot_system(void)
{
	return (struct sva_system *)core_physical(&sva_system);
}

static inline struct sva_iommu *boot_iommu(void)
{
	return (struct sva_iommu *)core_physical(&sva_iommu);
}

/* Finds out what this CPU has, and settles the VMX controls. */

/* Fills in `host`, or stops with one message that lists all that is missing. */
void features_probe(uint32_t without);
/* On each CPU, once the probe has passed: turns on what the runtime uses, and enters VMX operation. */
void features_enable(void *vmxon_page);
