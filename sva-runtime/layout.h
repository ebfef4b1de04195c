/* Where things lie in every thread's address space. Also read by the assembler and the linker script. */
#pragma once

/* The window: all that the core can reach. */
#define CORE_BASE         0x00400000
#define SCRATCH_UNITS     0x20000000
#define CORE_THREAD_BASE  0x37e00000 /* under the same page table as the data stack */
#define DATA_STACK_TOP    0x38000000
#define CORE_DOMAIN_BASE  0x40000000 /* a gigabyte, with the links */
#define CORE_STACK_SIZE   0x2000
#define CORE_GUARDED_SIZE 0x2000

/* A whole PML4 entry. The monitor starts at one of so many pages, and is not as large as the rest. */
#define MONITOR_AREA   0xffffc00000000000
#define MONITOR_PLACES 0x4000000

/* Runtime memory of one domain: a whole PML4 entry. Its arrays follow guest-physical addresses. */
#define RUNTIME_DOMAIN_BASE 0xfffffe8000000000
#define DEVICES_BASE        RUNTIME_DOMAIN_BASE
#define SAVED_VCPUS_BASE    (RUNTIME_DOMAIN_BASE + 0x20000)
#define EPT_DIRECTORY_BASE  (RUNTIME_DOMAIN_BASE + 0x60000)
#define BINDINGS_BASE       (RUNTIME_DOMAIN_BASE + 0x260000)
#define EPT_TABLE_BASE      (RUNTIME_DOMAIN_BASE + 0x1400000)
#define GRANT_TABLES_BASE   (RUNTIME_DOMAIN_BASE + 0x80000000)
#define BAR_PAGES_BASE      (RUNTIME_DOMAIN_BASE + 0x100000000)
#define DMA_TABLE_BASE      (RUNTIME_DOMAIN_BASE + 0x200000000)

#define SELF_MAP_BASE 0xffffff0000000000

/* Runtime memory of one thread. The control stack has the data stack's low 32 bits. */
#define CONTROL_STACK_TOP   (0xffffffff00000000 + DATA_STACK_TOP)
#define RUNTIME_THREAD_BASE 0xffffffff80000000
#define RUNTIME_STACK_TOP   (RUNTIME_THREAD_BASE + 0x100000)
#define RUNTIME_STACK_SIZE  0x1000
#define CRYPTO_STACK_SIZE   0x2000                           /* instead, in a domain's thread without a guest */
#define MACHINE_KEY         (RUNTIME_THREAD_BASE + 0x110020) /* the control thread maps the bundle's first page here */
#define SESSION_BASE        (RUNTIME_THREAD_BASE + 0x140000) /* of a domain's thread without a guest */
#define EPHEMERAL_PAGE      (RUNTIME_THREAD_BASE + 0x180000)
#define EPHEMERAL_UNITS     (RUNTIME_THREAD_BASE + 0x200000)

/* Runtime memory of all threads. */
#define RUNTIME_BASE     0xffffffffc0000000
#define HOST_APIC_PAGE   (RUNTIME_BASE + 0x300000)
#define FRAME_TABLE_BASE (RUNTIME_BASE + 0x301000)
#define REGISTERS_BASE   (RUNTIME_BASE + 0x8000000) /* of the IOMMU, and PCI configuration space */
#define REGISTERS_END    (RUNTIME_BASE + 0x20000000)
#define SCREEN_BASE      (RUNTIME_BASE + 0x20000000)
#define SCREEN_LIMIT     0x10000000

#define HOST_CODE_SELECTOR 8
#define HOST_DATA_SELECTOR 16

#ifndef __ASSEMBLER__
#define THREAD_PRIVATE __attribute__((section(".bss..runtime_thread")))

/* From the linker script. */
extern char core_text[], core_rodata[], runtime_text[], runtime_rodata[];
/* Of the control stack, or of the data stack in a build without hardening. */
extern const unsigned long core_stack_top;
#endif
