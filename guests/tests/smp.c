/* Interrupts between CPUs. Needs at least two, and at most eight. */
#include "interrupts.h"

enum {
	VECTOR = 0x61,
	SYSTEM_CALL_VECTOR = 0x80,
	VOLLEYS = 200,
};

static _Atomic unsigned ready;

static void check_identity(void)
{
	CHECK_EQUAL(apic_id(), this_cpu()->apic_id);
	CHECK_EQUAL(cpuid(1, 0).ebx >> 24, apic_id());
	CHECK_EQUAL(cpuid(0xb, 0).edx, apic_id());
	CHECK_EQUAL((bool)(rdmsr(IA32_APIC_BASE) & APIC_BASE_BSP), cpu_index() == 0);
}

CASE(smp, identities)
{
	CHECK(cpu_count() > 1);
	on_all_cpus(check_identity);
}

static void take_logical_id(void)
{
	if (!apic_is_x2)
		apic_write(APIC_LDR, BIT(apic_id()) << 24);
	ready++;
}

static void halt_for_interrupts(void)
{
	take_logical_id();
	for (;;)
		wait_for_interrupt();
}

static void spin_for_interrupts(void)
{
	take_logical_id();
	interrupts_on();
	for (;;)
		pause();
}

static void halt_without_interrupts(void)
{
	take_logical_id();
	halt_forever();
}

static void start_others(void (*function)(void))
{
	ready = 0;
	take_logical_id();
	for (unsigned cpu = 1; cpu < cpu_count(); cpu++)
		cpu_start(cpu, function);
	CHECK(SPIN_UNTIL(ready == cpu_count(), PATIENCE_US));
}

static uint64_t receivers(uint8_t vector)
{
	uint64_t mask = 0;

	for (unsigned cpu = 0; cpu < cpu_count(); cpu++)
		mask |= (uint64_t)taken[cpu][vector] << cpu;
	return mask;
}

static void check_delivery(uint32_t destination, uint32_t command, uint64_t expected)
{
	const uint8_t vector = (command & APIC_EXTINT) == APIC_NMI ? EXCEPTION_NMI : command;

	count_interrupts(vector);
	apic_send(destination, command);
	interrupts_on();
	SPIN_UNTIL(receivers(vector) == expected, PATIENCE_US);
	sleep_us(20); /* for any that should not come */
	CHECK_EQUAL(receivers(vector), expected, "command %#x to %#x", command, destination);
}

static void check_all_destinations(void)
{
	const uint64_t all = BIT(cpu_count()) - 1;
	const unsigned last = cpu_count() - 1;

	for (unsigned cpu = 0; cpu <= last; cpu++)
		check_delivery(cpus[cpu].apic_id, VECTOR, BIT(cpu));
	check_delivery(cpus[last].apic_id, SYSTEM_CALL_VECTOR, BIT(last));
	check_delivery(cpus[last].apic_id, APIC_NMI, BIT(last));
	check_delivery(BIT(last) | 1, APIC_LOGICAL | VECTOR, BIT(last) | 1);
	check_delivery(BIT(last), APIC_LOGICAL | APIC_NMI, BIT(last));
	check_delivery(UINT32_MAX, VECTOR, all);
	check_delivery(0, APIC_TO_ALL | VECTOR, all);
	check_delivery(0, APIC_TO_OTHERS | VECTOR, all - 1);
	check_delivery(0, APIC_TO_OTHERS | APIC_NMI, all - 1);
	check_delivery(MAX_CPUS, VECTOR, 0);
}

CASE(smp, ipis_to_spinning_cpus)
{
	start_others(spin_for_interrupts);
	check_all_destinations();
}

CASE(smp, ipis_to_halted_cpus)
{
	start_others(halt_for_interrupts);
	check_all_destinations();
}

CASE(smp, only_an_nmi_ends_a_halt_without_interrupts)
{
	start_others(halt_without_interrupts);
	check_delivery(cpus[1].apic_id, VECTOR, 0);
	check_delivery(cpus[1].apic_id, APIC_NMI, BIT(1));
}

static volatile uint64_t laps;

static void dirty_apic_and_run(void)
{
	apic_write(APIC_TPR, 0x70);
	apic_send(apic_id(), VECTOR);
	apic_write(APIC_LVT_TIMER, APIC_TIMER_PERIODIC | VECTOR);
	apic_write(APIC_INITIAL_COUNT, UINT32_MAX);
	for (;;) {
		laps++;
		pause();
	}
}

static void check_apic_is_reset(void)
{
	CHECK_EQUAL(apic_read(APIC_TPR), 0);
	CHECK_EQUAL(apic_read(APIC_IRR + VECTOR / 32), 0);
	CHECK_EQUAL(apic_read(APIC_LVT_TIMER), APIC_MASKED);
	CHECK_EQUAL(apic_read(APIC_INITIAL_COUNT), 0);
}

CASE(smp, init_stops_a_cpu_and_sipi_does_not)
{
	cpu_start(1, dirty_apic_and_run);
	CHECK(SPIN_UNTIL(laps, PATIENCE_US));
	apic_send(cpus[1].apic_id, APIC_STARTUP | APIC_ASSERT); /* page 0 holds no code */
	sleep_us(100);

	uint64_t before = laps;

	CHECK(SPIN_UNTIL(laps > before + 1, PATIENCE_US));
	apic_send(cpus[1].apic_id, APIC_INIT | APIC_ASSERT);
	sleep_us(100);
	before = laps;
	sleep_us(100);
	CHECK_EQUAL(laps, before);

	cpu_start(1, check_apic_is_reset);
	cpu_join(1);
}

/* Hangs if a wake-up is lost. The delay moves each IPI across the other CPU's way to sleep. */
static void rally(void)
{
	const unsigned self = cpu_index();

	for (unsigned volley = 0; volley < VOLLEYS; volley++) {
		while (taken[self][VECTOR] < volley + self)
			wait_for_interrupt();
		for (volatile unsigned delay = 0; delay < volley; delay++)
			continue;
		apic_send(cpus[!self].apic_id, VECTOR);
	}
}

CASE(smp, no_wake_up_is_lost)
{
	count_interrupts(VECTOR);
	cpu_start(1, rally);
	rally();
	cpu_join(1);
	open_interrupt_window();
	CHECK_EQUAL(taken[0][VECTOR], VOLLEYS);
	CHECK_EQUAL(taken[1][VECTOR], VOLLEYS);
}
