/* Constants that C and assembly share. */
#pragma once

#define KERNEL_CS   0x08
#define KERNEL_DS   0x10
#define USER_DS     0x1b
#define USER_CS     0x23
#define KERNEL_CS32 0x28
#define KERNEL_CS16 0x30
#define KERNEL_DS16 0x38
#define FIRST_TSS   0x40

#define MAX_CPUS       64
#define CPU_AREA_SIZE  0x4000 /* a struct cpu, then its stack */
#define TRAMPOLINE     0x8000
#define TRAP_STUB_SIZE 16

#define MULTIBOOT_LOADER_MAGIC 0x2badb002
