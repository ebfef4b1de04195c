#include "guest.h"

enum {
	CPUID_1_ECX_X2APIC = BIT(21)
};

bool apic_is_x2;

static volatile uint32_t *xapic(enum apic_register index)
{
	return (volatile uint32_t *)(XAPIC_ADDRESS + index * 16);
}

uint32_t apic_read(enum apic_register index)
{
	return apic_is_x2 ? rdmsr(IA32_X2APIC + index) : *xapic(index);
}

void apic_write(enum apic_register index, uint32_t value)
{
	if (apic_is_x2)
		wrmsr(IA32_X2APIC + index, value);
	else
		*xapic(index) = value;
}

uint32_t apic_id(void)
{
	return apic_read(APIC_ID) >> (apic_is_x2 ? 0 : 24);
}

void apic_send(uint32_t destination, uint32_t command)
{
	asm volatile("mfence; lfence" : : : "memory"); /* writes to the x2APIC do not wait for earlier stores */
	if (apic_is_x2) {
		wrmsr(IA32_X2APIC + APIC_ICR, (uint64_t)destination << 32 | command);
	} else {
		*xapic(APIC_ICR_HIGH) = destination << 24;
		*xapic(APIC_ICR) = command;
	}
}

void apic_eoi(void)
{
	apic_write(APIC_EOI, 0);
}

void apic_use_deadline_timer(uint8_t vector)
{
	apic_write(APIC_LVT_TIMER, APIC_TIMER_DEADLINE | vector);
	asm volatile("mfence" : : : "memory"); /* orders the xAPIC write before one to IA32_TSC_DEADLINE */
}

void apic_init_cpu(void)
{
	if (apic_is_x2)
		wrmsr(IA32_APIC_BASE, rdmsr(IA32_APIC_BASE) | APIC_BASE_EXTD);
	apic_write(APIC_SVR, APIC_SVR_ENABLED | APIC_SPURIOUS_VECTOR);
	apic_write(APIC_LVT_LINT0, APIC_MASKED); /* firmware leaves the PIC's timer running */
}

void apic_init(void)
{
	const char *mode = option("apic");

	if (mode && item_is(mode, "untouched"))
		return;
	apic_is_x2 = cpuid(1, 0).ecx & CPUID_1_ECX_X2APIC && !(mode && item_is(mode, "xapic"));
	outb(PIC_MASTER_DATA, 0xff);
	outb(PIC_SLAVE_DATA, 0xff);
	apic_init_cpu();
}

uint32_t ioapic_read(uint32_t index)
{
	*IOAPIC_SELECT = index;
	return *IOAPIC_WINDOW;
}

void ioapic_write(uint32_t index, uint32_t value)
{
	*IOAPIC_SELECT = index;
	*IOAPIC_WINDOW = value;
}

void ioapic_route(unsigned pin, uint32_t entry, uint32_t destination)
{
	ioapic_write(IOAPIC_ENTRIES + 2 * pin + 1, destination << 24);
	ioapic_write(IOAPIC_ENTRIES + 2 * pin, entry);
}
