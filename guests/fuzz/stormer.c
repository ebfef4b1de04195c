/*
 * Makes the PIC offer a vector without end: a level-triggered line that stays high, in automatic-EOI mode. The vector
 * is an exception's, which Senka does not deliver, so no handler ever turns interrupts off.
 */
#include "guest.h"
#include "roles.h"

enum {
	PIC_ELCR = 0x4d0,
	ICW1_SINGLE_WITH_ICW4 = 0x13,
	ICW4_AUTO_EOI = 0x03,
	PIC_BASE = 0x18,
};

int play_stormer(void)
{
	printf("storming\n");
	apic_write(APIC_LVT_LINT0, APIC_EXTINT);
	outb(PIC_MASTER, ICW1_SINGLE_WITH_ICW4);
	outb(PIC_MASTER_DATA, PIC_BASE);
	outb(PIC_MASTER_DATA, ICW4_AUTO_EOI);
	outb(PIC_ELCR, BIT(UART_IRQ));
	outb(UART_IER, UART_IER_SENT);
	for (;;)
		wait_for_interrupt();
}
