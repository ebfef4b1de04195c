/* The local APIC, in either mode, and the I/O APIC. */
#pragma once

#include "x86.h"

#define XAPIC_ADDRESS 0xfee00000UL
#define IOAPIC_SELECT ((volatile uint32_t *)0xfec00000)
#define IOAPIC_WINDOW ((volatile uint32_t *)0xfec00010)

/* xAPIC offsets over 16, which are also the x2APIC's MSRs less 0x800. */
enum apic_register {
	APIC_ID = 0x02,
	APIC_VERSION = 0x03,
	APIC_TPR = 0x08,
	APIC_PPR = 0x0a,
	APIC_EOI = 0x0b,
	APIC_LDR = 0x0d,
	APIC_DFR = 0x0e,
	APIC_SVR = 0x0f,
	APIC_ISR = 0x10,
	APIC_TMR = 0x18,
	APIC_IRR = 0x20,
	APIC_ESR = 0x28,
	APIC_ICR = 0x30,
	APIC_ICR_HIGH = 0x31,
	APIC_LVT_TIMER = 0x32,
	APIC_LVT_LINT0 = 0x35,
	APIC_LVT_ERROR = 0x37,
	APIC_INITIAL_COUNT = 0x38,
	APIC_CURRENT_COUNT = 0x39,
	APIC_DIVIDE = 0x3e,
	APIC_SELF_IPI = 0x3f,
};

enum {
	APIC_BASE_BSP = BIT(8),
	APIC_BASE_EXTD = BIT(10),
	APIC_BASE_EN = BIT(11),
	APIC_SVR_ENABLED = BIT(8),
	APIC_SPURIOUS_VECTOR = 0xff,

	/* In the ICR, the LVT and the I/O APIC's entries. */
	APIC_NMI = 4 << 8,
	APIC_INIT = 5 << 8,
	APIC_STARTUP = 6 << 8,
	APIC_EXTINT = 7 << 8,
	APIC_LOGICAL = BIT(11),
	APIC_ASSERT = BIT(14),
	APIC_REMOTE_IRR = BIT(14),
	APIC_LEVEL = BIT(15),
	APIC_MASKED = BIT(16),
	APIC_TIMER_PERIODIC = 1 << 17,
	APIC_TIMER_DEADLINE = 2 << 17,
	APIC_TO_SELF = 1 << 18,
	APIC_TO_ALL = 2 << 18,
	APIC_TO_OTHERS = 3 << 18,

	IOAPIC_VERSION = 0x01,
	IOAPIC_ENTRIES = 0x10,

	PIC_MASTER = 0x20,
	PIC_MASTER_DATA = 0x21,
	PIC_SLAVE_DATA = 0xa1,
};

/* The mode of every CPU: x2APIC if there is one, unless the command line says apic=xapic. */
extern bool apic_is_x2;

void apic_init(void);
void apic_init_cpu(void);
uint32_t apic_read(enum apic_register index);
void apic_write(enum apic_register index, uint32_t value);
uint32_t apic_id(void);
void apic_send(uint32_t destination, uint32_t command);
void apic_eoi(void);
void apic_use_deadline_timer(uint8_t vector);

uint32_t ioapic_read(uint32_t index);
void ioapic_write(uint32_t index, uint32_t value);
void ioapic_route(unsigned pin, uint32_t entry, uint32_t destination);
