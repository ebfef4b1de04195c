/* Neighbours on one CPU: one measures its share, and the others misbehave for ever. */
#include "interrupts.h"
#include "legacy_modes.h"

enum {
	VECTOR = 0x51,
	LONGEST_LAP = 100, /* ticks; a longer one was interrupted */
	DR7_WATCH_8_BYTES_0 = 0x000b0001,
};

static uint64_t ticks_owned(uint64_t duration)
{
	const uint64_t start = rdtsc();
	uint64_t owned = 0;

	for (uint64_t last = start, now; last - start < duration; last = now) {
		now = rdtsc();
		if (now - last <= LONGEST_LAP)
			owned += now - last;
	}
	return owned;
}

/* Spins before and after too, so that two of these compete for the whole of both measurements. */
CASE(share, measure)
{
	const uint64_t margin = ticks_from_us(option_number("margin_us", 10000));
	const uint64_t duration = ticks_from_us(option_number("duration_us", 50000));

	ticks_owned(margin);

	const uint64_t start = rdtsc();
	const uint64_t owned = ticks_owned(duration);
	const uint64_t elapsed = rdtsc() - start;

	ticks_owned(margin);
	report("%lu of %lu ticks", owned, elapsed);
}

CASE(share, wake_up_delay)
{
	enum {
		NAPS = 20,
		NAP_US = 1000
	};
	uint64_t total = 0;

	sleep_us(option_number("margin_us", 10000));
	for (unsigned nap = 0; nap < NAPS; nap++) {
		const uint64_t due = rdtsc() + ticks_from_us(NAP_US);

		sleep_us(NAP_US);
		total += rdtsc() - due;
	}
	report("%lu us", total / NAPS / ticks_from_us(1));
}

CASE(noise, spin_without_interrupts)
{
	report("starts");
	for (;;)
		asm volatile("");
}

static void send_ipis(void)
{
	interrupts_on();
	for (;;)
		apic_send(0, APIC_TO_ALL | VECTOR);
}

CASE(noise, ipis)
{
	report("starts");
	count_interrupts(VECTOR);
	on_all_cpus(send_ipis);
}

CASE(noise, timers)
{
	report("starts");
	count_interrupts(VECTOR);
	ioapic_route(2, VECTOR, apic_id());
	outb(PIT_COMMAND, 0x34); /* channel 0, periodic */
	outb(PIT_CHANNEL_0, 2);
	outb(PIT_CHANNEL_0, 0);
	apic_write(APIC_LVT_TIMER, APIC_TIMER_PERIODIC | VECTOR);
	apic_write(APIC_INITIAL_COUNT, 1);
	for (;;)
		wait_for_interrupt();
}

CASE(noise, short_sleeps)
{
	report("starts");
	for (;;)
		sleep_us(1);
}

CASE(noise, console)
{
	report("starts");
	for (;;) {
		for (const char *letter = "noise\n"; *letter; letter++)
			outb(UART_DATA, *letter);
	}
}

CASE(noise, releases)
{
	report("starts");
	for (;;) {
		*(volatile char *)spare_ram().base = 1;
		hypercall(SENKA_HYPERCALL_RELEASE, spare_ram().base);
	}
}

CASE(noise, alignment_check_loop)
{
	report("starts");
	loop_on_alignment_check();
}

/* Delivering #DB writes to the watched stack, which raises #DB again before any instruction runs. */
CASE(noise, debug_exception_loop)
{
	report("starts");
	trap_set_gate(EXCEPTION_DB, halt_forever, KERNEL_CS, true);
	WRITE_REGISTER(dr0, this_cpu()->tss.ist[0] - 8);
	WRITE_REGISTER(dr7, DR7_WATCH_8_BYTES_0);
	*(volatile uint64_t *)(this_cpu()->tss.ist[0] - 8) = 0;
	fatal("no debug exception");
}
