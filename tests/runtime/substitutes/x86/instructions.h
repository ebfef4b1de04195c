/* Sends the privileged instructions of the code under test to machine.c. */
#pragma once

#include_next <x86/instructions.h>

#define cpuid                 machine_cpuid
#define rdmsr                 machine_rdmsr
#define wrmsr                 machine_wrmsr
#define rdtsc                 machine_rdtsc
#define inb                   machine_inb
#define inl                   machine_inl
#define outb                  machine_outb
#define vmread                machine_vmread
#define vmxon                 machine_vmxon
#define write_cr4(value)      (void)(machine_cr4 = (value))
#define write_xcr0(value)     (void)(machine_xcr0 = (value))
#define invept_all_contexts() (void)0

extern uint64_t machine_cr4, machine_xcr0;

void cpuid(uint32_t leaf, uint32_t subleaf, uint32_t out[4]);
uint64_t rdmsr(uint32_t msr);
void wrmsr(uint32_t msr, uint64_t value);
uint64_t rdtsc(void);
uint8_t inb(uint16_t port);
uint32_t inl(uint16_t port);
void outb(uint16_t port, uint8_t value);
uint64_t vmread(uint64_t field);
bool vmxon(uint64_t region);
