#include "guest.h"

enum {
	SLEEP_VECTOR = 0xef,
	PIT_CHANNEL_2_ONE_SHOT = 0xb0,
	PIT_GATE = BIT(0),
	PIT_OUTPUT = BIT(5),
};

uint64_t pit_measure(uint16_t count)
{
	outb(PIT_GATE_PORT, PIT_GATE);
	outb(PIT_COMMAND, PIT_CHANNEL_2_ONE_SHOT);
	outb(PIT_CHANNEL_2, count);
	outb(PIT_CHANNEL_2, count >> 8);

	uint64_t start = rdtsc();

	while (!(inb(PIT_GATE_PORT) & PIT_OUTPUT))
		continue;
	return rdtsc() - start;
}

static uint64_t find_tsc_hz(void)
{
	enum {
		CALIBRATION_COUNT = 2000
	};

	if (hypervisor == HYPERVISOR_XEN) /* whose PVH guests have no PIT */
		return cpuid(CPUID_HYPERVISOR + 3, 0).ecx * 1000ULL;
	if (cpuid(0, 0).eax >= 0x15) {
		struct cpuid ratio = cpuid(0x15, 0);

		if (ratio.eax && ratio.ebx && ratio.ecx)
			return (uint64_t)ratio.ecx * ratio.ebx / ratio.eax;
	}
	return pit_measure(CALIBRATION_COUNT) * PIT_HZ / CALIBRATION_COUNT;
}

uint64_t tsc_hz(void)
{
	static uint64_t hz;

	if (!hz)
		hz = find_tsc_hz();
	return hz;
}

uint64_t ticks_from_us(uint64_t microseconds)
{
	return tsc_hz() / 1000 * microseconds / 1000;
}

void spin_us(uint64_t microseconds)
{
	SPIN_UNTIL(false, microseconds);
}

static void end_sleep(struct trap_frame *)
{
	apic_eoi();
}

void sleep_us(uint64_t microseconds)
{
	uint64_t end = rdtsc() + ticks_from_us(microseconds);

	trap_handle(SLEEP_VECTOR, end_sleep);
	apic_use_deadline_timer(SLEEP_VECTOR);
	wrmsr(IA32_TSC_DEADLINE, end);
	do
		wait_for_interrupt();
	while (rdtsc() < end);
}
