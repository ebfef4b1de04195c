/* Every timer and clock agrees with the TSC. */
#include "features.h"
#include "interrupts.h"

#include <acpi.h>

enum {
	VECTOR = 0x71,
	PIC_VECTOR = 0x30,
	LATENESS_US = 100, /* at most, on an idle machine */

	APIC_DIVIDE_BY_1 = 0xb,
	PIT_CHANNEL_0_ONE_SHOT = 0x30,
	PIT_CHANNEL_0_PERIODIC = 0x34,
	PIT_PIN = 2,
	PIC_EOI = 0x20,

	RTC_INDEX = 0x70,
	RTC_DATA = 0x71,
	RTC_IRQ = 8,
	RTC_A = 0xa,
	RTC_B = 0xb,
	RTC_C = 0xc,
	RTC_A_1024_HZ = 0x26,
	RTC_A_UPDATING = BIT(7),
	RTC_B_24_HOURS = BIT(1),
	RTC_B_PERIODIC = BIT(6),

	FADT_PM_TMR_BLK = 76,
	PM_TIMER_HZ = 3579545,
};

#define CHECK_TOOK_US(ticks, microseconds)                            \
	CHECK_WITHIN(ticks, ticks_from_us(microseconds) * 995 / 1000, \
		     ticks_from_us(microseconds) * 1005 / 1000 + ticks_from_us(LATENESS_US))

static void halt_until_taken(uint8_t vector, unsigned count)
{
	while (taken[cpu_index()][vector] < count)
		wait_for_interrupt();
}

CASE(timers, deadline)
{
	count_interrupts(VECTOR);
	apic_use_deadline_timer(VECTOR);
	for (unsigned round = 1; round <= 4; round++) {
		const uint64_t deadline = rdtsc() + ticks_from_us(100 * round);

		wrmsr(IA32_TSC_DEADLINE, deadline + tsc_hz());
		wrmsr(IA32_TSC_DEADLINE, round > 2 ? deadline - ticks_from_us(50) : deadline);
		wrmsr(IA32_TSC_DEADLINE, deadline);
		CHECK_EQUAL(rdmsr(IA32_TSC_DEADLINE), deadline);
		if (round % 2) {
			halt_until_taken(VECTOR, round);
		} else {
			interrupts_on();
			SPIN_UNTIL(taken[0][VECTOR] == round, PATIENCE_US);
			interrupts_off();
		}
		CHECK_WITHIN(rdtsc(), deadline, deadline + ticks_from_us(LATENESS_US), "round %u", round);
		CHECK_EQUAL(rdmsr(IA32_TSC_DEADLINE), 0);
	}
}

CASE(timers, disarmed_or_masked_deadline)
{
	count_interrupts(VECTOR);
	apic_use_deadline_timer(VECTOR);
	wrmsr(IA32_TSC_DEADLINE, rdtsc() + ticks_from_us(50));
	wrmsr(IA32_TSC_DEADLINE, 0);
	spin_us(100);
	wrmsr(IA32_TSC_DEADLINE, UINT64_MAX);
	spin_us(10);
	apic_write(APIC_LVT_TIMER, APIC_TIMER_DEADLINE | APIC_MASKED | VECTOR);
	wrmsr(IA32_TSC_DEADLINE, 1);
	spin_us(10);
	open_interrupt_window();
	CHECK_EQUAL(taken[0][VECTOR], 0);
}

CASE(timers, deadline_follows_a_moved_tsc)
{
	const uint64_t jump = 100 * tsc_hz();

	count_interrupts(VECTOR);
	apic_use_deadline_timer(VECTOR);

	const uint64_t deadline = rdtsc() + jump + ticks_from_us(200);

	wrmsr(IA32_TIME_STAMP_COUNTER, rdtsc() + jump);
	wrmsr(IA32_TSC_DEADLINE, deadline);
	halt_until_taken(VECTOR, 1);
	CHECK_WITHIN(rdtsc(), deadline, deadline + ticks_from_us(LATENESS_US));
	if (is_offered(TSC_ADJUST)) {
		CHECK_WITHIN(rdmsr(IA32_TSC_ADJUST), jump - ticks_from_us(LATENESS_US), jump);
		wrmsr(IA32_TSC_ADJUST, 0);
		CHECK(rdtsc() < deadline - jump / 2);
	}
}

CASE(timers, apic_countdown)
{
	enum {
		COUNT = 500000,
		PERIODS = 5
	};

	count_interrupts(VECTOR);
	apic_write(APIC_DIVIDE, APIC_DIVIDE_BY_1);
	apic_write(APIC_LVT_TIMER, VECTOR);

	uint64_t start = rdtsc();

	apic_write(APIC_INITIAL_COUNT, COUNT);
	spin_us(10);
	CHECK_WITHIN(apic_read(APIC_CURRENT_COUNT), 1, COUNT - 1);
	halt_until_taken(VECTOR, 1);

	const uint64_t period = rdtsc() - start;
	const struct cpuid crystal = cpuid(0x15, 0);

	CHECK_EQUAL(apic_read(APIC_CURRENT_COUNT), 0);
	if (hypervisor == HYPERVISOR_SENKA)
		CHECK_TOOK_US(period, COUNT * 1000000ULL / crystal.ecx);

	apic_write(APIC_DIVIDE, 0); /* by 2 */
	apic_write(APIC_LVT_TIMER, APIC_TIMER_PERIODIC | VECTOR);
	start = rdtsc();
	apic_write(APIC_INITIAL_COUNT, COUNT);
	halt_until_taken(VECTOR, 1 + PERIODS);
	CHECK_WITHIN((rdtsc() - start) * 100 / (period * 2 * PERIODS), 97, 101);
	apic_write(APIC_INITIAL_COUNT, 0);
}

CASE(timers, pit_one_shot)
{
	const uint64_t ticks = pit_measure(PIT_HZ / 1000);

	CHECK_TOOK_US(ticks, 1000);
}

static void check_ten_pit_periods(uint8_t vector)
{
	outb(PIT_COMMAND, PIT_CHANNEL_0_PERIODIC);
	outb(PIT_CHANNEL_0, PIT_HZ / 1000 & 0xff);
	outb(PIT_CHANNEL_0, PIT_HZ / 1000 >> 8);
	halt_until_taken(vector, 3); /* setting it up may have made an edge */

	const uint64_t start = rdtsc();

	halt_until_taken(vector, 13);
	CHECK_TOOK_US(rdtsc() - start, 10000);
	outb(PIT_COMMAND, PIT_CHANNEL_0_ONE_SHOT);
}

CASE(timers, pit_through_ioapic)
{
	count_interrupts(VECTOR);
	ioapic_route(PIT_PIN, VECTOR, apic_id());
	check_ten_pit_periods(VECTOR);
	ioapic_route(PIT_PIN, APIC_MASKED, 0);
	open_interrupt_window();
}

static void count_from_pic(struct trap_frame *frame)
{
	taken[0][frame->vector]++;
	outb(PIC_MASTER, PIC_EOI);
}

CASE(timers, pit_through_pic)
{
	static const uint8_t setup[] = {PIC_VECTOR, BIT(2), 0x01, 0xfe}; /* ICW2 to ICW4, and the mask */

	count_interrupts(PIC_VECTOR);
	trap_handle(PIC_VECTOR, count_from_pic);
	outb(PIC_MASTER, 0x11); /* ICW1 */
	for (unsigned i = 0; i < COUNT(setup); i++)
		outb(PIC_MASTER_DATA, setup[i]);
	apic_write(APIC_LVT_LINT0, APIC_EXTINT);
	check_ten_pit_periods(PIC_VECTOR);
	open_interrupt_window();
	outb(PIC_MASTER_DATA, 0xff);
	apic_write(APIC_LVT_LINT0, APIC_MASKED);
}

static uint8_t rtc_read(uint8_t index)
{
	outb(RTC_INDEX, index);
	return inb(RTC_DATA);
}

static void rtc_write(uint8_t index, uint8_t value)
{
	outb(RTC_INDEX, index);
	outb(RTC_DATA, value);
}

static void count_from_rtc(struct trap_frame *frame)
{
	taken[0][frame->vector]++;
	rtc_read(RTC_C);
	apic_eoi();
}

CASE(timers, rtc_periodic)
{
	count_interrupts(VECTOR);
	trap_handle(VECTOR, count_from_rtc);
	ioapic_route(RTC_IRQ, VECTOR, apic_id());
	rtc_write(RTC_A, RTC_A_1024_HZ);
	rtc_write(RTC_B, RTC_B_24_HOURS | RTC_B_PERIODIC);
	rtc_read(RTC_C);
	halt_until_taken(VECTOR, 3);

	const uint64_t start = rdtsc();

	halt_until_taken(VECTOR, 3 + 16);
	CHECK_TOOK_US(rdtsc() - start, 1000000 * 16 / 1024);
	rtc_write(RTC_B, RTC_B_24_HOURS);
	ioapic_route(RTC_IRQ, APIC_MASKED, 0);
	open_interrupt_window();
}

CASE(timers, pm_timer)
{
	const uint16_t port = *(const uint32_t *)((const char *)acpi_find("FACP") + FADT_PM_TMR_BLK);
	const uint64_t start = rdtsc();
	const uint32_t first = inl(port);

	sleep_us(100000);

	const uint64_t elapsed_us = ((inl(port) - first) & 0xffffff) * 1000000ULL / PM_TIMER_HZ;

	CHECK_TOOK_US(rdtsc() - start, elapsed_us);
}

static unsigned rtc_field(uint8_t index)
{
	const uint8_t bcd = rtc_read(index);

	return bcd / 16 * 10 + bcd % 16;
}

static unsigned rtc_second_of_hour(void)
{
	while (rtc_read(RTC_A) & RTC_A_UPDATING)
		pause();
	return rtc_field(2) * 60 + rtc_field(0);
}

static void sleep_ten_seconds(void)
{
	const uint64_t start = rdtsc();

	sleep_us(10000000);
	CHECK_WITHIN(rdtsc() - start, ticks_from_us(10000000), ticks_from_us(10010000), "CPU %u", cpu_index());
}

CASE(clock, ten_seconds_on_each_cpu)
{
	const unsigned before = rtc_second_of_hour();

	on_all_cpus(sleep_ten_seconds);
	CHECK_WITHIN((rtc_second_of_hour() + 3600 - before) % 3600, 10, 11);
}

CASE(clock, date)
{
	rtc_second_of_hour();
	report("%02u%02u-%02u-%02uT%02u:%02u:%02uZ", rtc_field(0x32), rtc_field(9), rtc_field(8), rtc_field(7),
	       rtc_field(4), rtc_field(2), rtc_field(0));
}
