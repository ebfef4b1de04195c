#include "tsc.h"

#include <x86/instructions.h>

#include "features.h"

enum {
	PIT_CHANNEL_2 = 0x42,
	PIT_COMMAND = 0x43,
	PIT_GATE = 0x61,
	PIT_HZ = 1193182,
	PM_TIMER_HZ = 3579545
};

/* Both count up, and are taken modulo 2^16. A port of 0 means the PIT. */
static uint16_t read_clock(uint32_t pm_timer_port)
{
	enum {
		LATCH_CHANNEL_2 = 0x80
	};

	if (pm_timer_port)
		return (uint16_t)inl((uint16_t)pm_timer_port);
	outb(PIT_COMMAND, LATCH_CHANNEL_2);

	uint8_t low = inb(PIT_CHANNEL_2);

	return (uint16_t)-(inb(PIT_CHANNEL_2) << 8 | low);
}

/* Returns the TSC when the clock is `span` or more past `*clock`, and updates that; 0 if the clock stands still. */
static uint64_t await_clock(uint32_t pm_timer_port, uint16_t *clock, uint16_t span)
{
	const uint64_t patience = 1000000000; /* TSC ticks: over 0.1 s on any CPU */

	for (uint64_t start = rdtsc(), now = start; now - start < patience;) {
		uint16_t reading = read_clock(pm_timer_port);

		now = rdtsc();
		if ((uint16_t)(reading - *clock) >= span) {
			*clock = reading;
			return now;
		}
	}
	return 0;
}

static uint64_t measure(uint32_t pm_timer_port, uint64_t clock_hz)
{
	enum {
		SPANS_PER_SECOND = 100
	};
	uint16_t clock = read_clock(pm_timer_port);
	uint64_t start = await_clock(pm_timer_port, &clock, 1);
	uint16_t first = clock;
	uint64_t end = start ? await_clock(pm_timer_port, &clock, (uint16_t)(clock_hz / SPANS_PER_SECOND)) : 0;

	return end ? (end - start) * clock_hz / (uint16_t)(clock - first) : 0;
}

static void start_pit(void)
{
	enum {
		CHANNEL_2_RATE_GENERATOR = 0xb4,
		GATE_ON_SPEAKER_OFF = 1,
		KEPT_BITS = 0x0c
	};

	outb(PIT_GATE, (inb(PIT_GATE) & KEPT_BITS) | GATE_ON_SPEAKER_OFF);
	outb(PIT_COMMAND, CHANNEL_2_RATE_GENERATOR);
	outb(PIT_CHANNEL_2, 0);
	outb(PIT_CHANNEL_2, 0);
}

uint64_t tsc_measure_hz(uint32_t pm_timer_port)
{
	uint64_t measured = pm_timer_port ? measure(pm_timer_port, PM_TIMER_HZ) : 0;
	uint32_t ratio[4];

	if (!measured) {
		start_pit();
		measured = measure(0, PIT_HZ);
	}

	/* Leaf 0x15 is exact where it is right, which it is not on every machine. */
	features_cpuid(0x15, 0, ratio);

	uint64_t stated = ratio[EAX] ? (uint64_t)ratio[ECX] * ratio[EBX] / ratio[EAX] : 0;

	return !measured || max(stated, measured) - min(stated, measured) < measured / 1000 ? stated : measured;
}
