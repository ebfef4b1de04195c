/* Marks its RAM and devices, and watches them until input arrives. Any interrupt but its own timer's is fatal. */
#include "guest.h"
#include "roles.h"

enum {
	NAP_US = 1000,
	RTC_INDEX = 0x70,
	RTC_DATA = 0x71,
	RTC_LAST_BYTE = 0x7f,
	PM1_ENABLE = 0x602,
	PM1_GLOBAL_ENABLE = 0x20,
	IA32_MTRR_PHYSBASE0 = 0x200,
	MARK = 0x5a,
	MASKED_MARK = APIC_MASKED | MARK,
	MTRR_MARK = MARK << 12,
};

#define WATCH(condition)                                    \
	do {                                                \
		if (!(condition))                           \
			fatal("disturbed: %s", #condition); \
	} while (0)

static void mark_devices(void)
{
	outb(UART_IER, UART_IER_RECEIVED); /* says that it listens; the interrupt is not routed */
	outb(UART_SCRATCH, MARK);
	outb(RTC_INDEX, RTC_LAST_BYTE);
	outb(RTC_DATA, MARK);
	outw(PM1_ENABLE, PM1_GLOBAL_ENABLE);
	ioapic_write(IOAPIC_ENTRIES, MASKED_MARK);
	apic_write(APIC_LVT_ERROR, MASKED_MARK);
	wrmsr(IA32_MTRR_PHYSBASE0, MTRR_MARK);
	wrmsr(IA32_KERNEL_GS_BASE, MARK);
	wrmsr(IA32_LSTAR, MARK);
}

static void watch_devices(void)
{
	WATCH(inb(UART_SCRATCH) == MARK);
	WATCH(inb(RTC_DATA) == MARK);
	WATCH(inw(PM1_ENABLE) == PM1_GLOBAL_ENABLE);
	WATCH(inb(PIC_MASTER_DATA) == 0xff && inb(PIC_SLAVE_DATA) == 0xff);
	WATCH(*IOAPIC_WINDOW == MASKED_MARK);
	WATCH(apic_read(APIC_LVT_ERROR) == MASKED_MARK && apic_read(APIC_TPR) == 0);
	WATCH(rdmsr(IA32_MTRR_PHYSBASE0) == MTRR_MARK);
	WATCH(rdmsr(IA32_KERNEL_GS_BASE) == MARK && rdmsr(IA32_LSTAR) == MARK);
	WATCH(rdmsr(IA32_TSC_ADJUST) == 0);
}

int play_witness(void)
{
	struct range ram = spare_ram();
	volatile uint64_t *words = (volatile uint64_t *)ram.base;
	uint64_t count = ram.size / sizeof(*words), naps = 0, longest = 0;

	WATCH(count > 0);
	for (uint64_t i = 0; i < count; i++)
		words[i] = ~i;
	mark_devices();
	printf("watching\n");
	for (; !(inb(UART_LSR) & UART_LSR_DATA_READY); naps++) {
		uint64_t start = rdtsc();

		sleep_us(NAP_US);

		uint64_t taken = rdtsc() - start;

		longest = taken > longest ? taken : longest;
		watch_devices();
	}
	for (uint64_t i = 0; i < count; i++)
		WATCH(words[i] == ~i);
	printf("unharmed naps=%lu longest_us=%lu\n", naps, longest / ticks_from_us(1));
	return 0;
}
