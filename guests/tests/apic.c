/* One CPU's local APIC, and the I/O APIC. */
#include "interrupts.h"

enum {
	LOW_VECTOR = 0x41,
	HIGH_VECTOR = 0x92,
	ESR_SEND_ILLEGAL_VECTOR = BIT(5),
};

volatile unsigned taken[MAX_CPUS][256];

static void count(struct trap_frame *frame)
{
	taken[cpu_index()][frame->vector]++;
	if (frame->vector != EXCEPTION_NMI)
		apic_eoi();
}

void count_interrupts(uint8_t vector)
{
	for (unsigned cpu = 0; cpu < cpu_count(); cpu++)
		taken[cpu][vector] = 0;
	trap_handle(vector, count);
}

void open_interrupt_window(void)
{
	interrupts_on();
	spin_us(2);
	interrupts_off();
}

static bool has_bit(enum apic_register bitmap, uint8_t vector)
{
	return apic_read(bitmap + vector / 32) >> vector % 32 & 1;
}

CASE(apic, identity)
{
	CHECK_EQUAL(rdmsr(IA32_APIC_BASE),
		    XAPIC_ADDRESS | APIC_BASE_EN | APIC_BASE_BSP | (apic_is_x2 ? APIC_BASE_EXTD : 0));
	CHECK_EQUAL(apic_id(), 0);
	CHECK_WITHIN(apic_read(APIC_VERSION) & 0xff, 0x10, 0x15);
	CHECK_EQUAL(apic_read(APIC_LVT_ERROR), APIC_MASKED);
}

CASE(apic, every_vector_to_self)
{
	for (unsigned vector = FIRST_INTERRUPT; vector < APIC_SPURIOUS_VECTOR; vector++) {
		count_interrupts(vector);
		apic_send(apic_id(), vector);
		CHECK(has_bit(APIC_IRR, vector), "vector %#x", vector);
		CHECK_EQUAL(taken[0][vector], 0, "vector %#x", vector);
		open_interrupt_window();
		apic_send(0, APIC_TO_SELF | vector);
		open_interrupt_window();
		CHECK_EQUAL(taken[0][vector], 2, "vector %#x", vector);
		CHECK(!has_bit(APIC_IRR, vector) && !has_bit(APIC_ISR, vector), "vector %#x", vector);
	}
}

static void count_without_eoi(struct trap_frame *frame)
{
	taken[0][frame->vector]++;
}

CASE(apic, priorities)
{
	count_interrupts(LOW_VECTOR);
	count_interrupts(HIGH_VECTOR);
	trap_handle(HIGH_VECTOR, count_without_eoi);
	apic_write(APIC_TPR, 0x95);
	apic_send(apic_id(), LOW_VECTOR);
	apic_send(apic_id(), HIGH_VECTOR);
	open_interrupt_window();
	CHECK_EQUAL(taken[0][LOW_VECTOR] + taken[0][HIGH_VECTOR], 0);
	CHECK_EQUAL(apic_read(APIC_PPR), 0x95);

	WRITE_REGISTER(cr8, 0);
	open_interrupt_window();
	CHECK_EQUAL(taken[0][HIGH_VECTOR], 1);
	CHECK_EQUAL(taken[0][LOW_VECTOR], 0);
	CHECK(has_bit(APIC_ISR, HIGH_VECTOR));
	CHECK_EQUAL(apic_read(APIC_PPR), 0x90);

	apic_eoi();
	open_interrupt_window();
	CHECK_EQUAL(taken[0][LOW_VECTOR], 1);
	CHECK_EQUAL(apic_read(APIC_PPR), 0);
}

CASE(apic, pending_interrupt_ends_halt)
{
	count_interrupts(LOW_VECTOR);
	apic_send(apic_id(), LOW_VECTOR);
	wait_for_interrupt();
	CHECK_EQUAL(taken[0][LOW_VECTOR], 1);
}

CASE(apic, illegal_vector)
{
	apic_write(APIC_ESR, 0);
	apic_send(apic_id(), EXCEPTION_PF);
	open_interrupt_window();
	apic_write(APIC_ESR, 0);
	CHECK(apic_read(APIC_ESR) & ESR_SEND_ILLEGAL_VECTOR);
	apic_write(APIC_ESR, 0);
}

static void send_more_nmis(struct trap_frame *)
{
	if (++taken[0][EXCEPTION_NMI] > 1)
		return;
	for (unsigned i = 0; i < 3; i++)
		apic_send(apic_id(), APIC_NMI);
	spin_us(2);
	CHECK_EQUAL(taken[0][EXCEPTION_NMI], 1);
}

CASE(apic, one_nmi_waits_for_iret)
{
	count_interrupts(EXCEPTION_NMI);
	trap_handle(EXCEPTION_NMI, send_more_nmis);
	apic_send(apic_id(), APIC_NMI);
	spin_us(10);
	CHECK_EQUAL(taken[0][EXCEPTION_NMI], 2);
}

CASE(apic, msr_interface)
{
	if (!apic_is_x2) {
		CHECK_RAISES(EXCEPTION_GP, rdmsr(IA32_X2APIC + APIC_TPR));
		CHECK_RAISES(EXCEPTION_GP, wrmsr(IA32_X2APIC + APIC_EOI, 0));
		CHECK_RAISES(EXCEPTION_GP, wrmsr(IA32_X2APIC + APIC_ICR, LOW_VECTOR));
		return;
	}
	CHECK_RAISES(EXCEPTION_GP, apic_read(APIC_EOI));
	CHECK_RAISES(EXCEPTION_GP, apic_read(APIC_DFR));
	CHECK_RAISES(EXCEPTION_GP, apic_read(APIC_SELF_IPI));
	CHECK_RAISES(EXCEPTION_GP, apic_write(APIC_EOI, 1));
	CHECK_RAISES(EXCEPTION_GP, apic_write(APIC_ID, 1));
	CHECK_RAISES(EXCEPTION_GP, apic_write(APIC_IRR, 0));
	CHECK_RAISES(EXCEPTION_GP, apic_write(APIC_TPR, 0x100));
	CHECK_RAISES(EXCEPTION_GP, wrmsr(IA32_APIC_BASE, rdmsr(IA32_APIC_BASE) & ~APIC_BASE_EXTD));
	CHECK_EQUAL(apic_read(APIC_LDR), 1);

	count_interrupts(LOW_VECTOR);
	apic_write(APIC_SELF_IPI, LOW_VECTOR);
	open_interrupt_window();
	CHECK_EQUAL(taken[0][LOW_VECTOR], 1);
}

/* The UART's "nothing left to send" holds its line high until IIR is read. */
CASE(ioapic, level_triggered_line)
{
	const uint32_t entry = IOAPIC_ENTRIES + 2 * UART_IRQ;

	while (!(inb(UART_LSR) & UART_LSR_IDLE))
		pause();
	count_interrupts(LOW_VECTOR);
	trap_handle(LOW_VECTOR, count_without_eoi);
	ioapic_route(UART_IRQ, APIC_MASKED | APIC_LEVEL | LOW_VECTOR, apic_id());
	outb(UART_IER, UART_IER_SENT);
	open_interrupt_window();

	const unsigned while_masked = taken[0][LOW_VECTOR];

	ioapic_write(entry, APIC_LEVEL | LOW_VECTOR);
	open_interrupt_window();

	const unsigned before_eoi = taken[0][LOW_VECTOR];
	const bool marked = has_bit(APIC_TMR, LOW_VECTOR) && ioapic_read(entry) & APIC_REMOTE_IRR;

	apic_eoi();
	open_interrupt_window();
	inb(UART_IIR);
	outb(UART_IER, 0);
	apic_eoi();
	open_interrupt_window();

	CHECK_EQUAL(while_masked, 0);
	CHECK_EQUAL(before_eoi, 1);
	CHECK(marked);
	CHECK_EQUAL(taken[0][LOW_VECTOR], 2);
	CHECK_EQUAL(ioapic_read(entry), APIC_LEVEL | LOW_VECTOR);
	ioapic_write(entry, APIC_MASKED);
}
