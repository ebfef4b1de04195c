/* A core that only times the monitor's events. Each is the same operation whether or not the build hooks it. */
#include <senka/sva.h>
#include <senka/wire.h>

#include "devices/uart_registers.h"

enum {
	SAMPLES = 64
};

SVA_GUARDED static volatile uint64_t guarded;
static volatile uint64_t ordinary, sink;
static void (*volatile pointer)(void);

static void target(void)
{
}

static void put(uint8_t byte)
{
	while (!(sva_serial_read(UART_LSR) & LSR_HOLDING_EMPTY))
		continue;
	sva_serial_write(UART_DATA, byte);
}

static void print(uint8_t channel, const char *text)
{
	put(WIRE_ESCAPE);
	put(channel);
	for (; *text; text++)
		put((uint8_t)*text);
}

static void report(const char *name, const uint64_t *samples)
{
	print(WIRE_CONSOLE + 1, name);
	for (int sample = 0; sample < SAMPLES; sample++) {
		put(' ');
		for (int shift = 28; shift >= 0; shift -= 4)
			if (samples[sample] >> shift || !shift)
				put((uint8_t)"0123456789abcdef"[samples[sample] >> shift & 15]);
	}
	put('\n');
}

/* Out of line: an emulator may bring the TSC up to date only at a branch. */
__attribute__((noinline)) static uint64_t now(void)
{
	return __builtin_ia32_rdtsc();
}

#define ROW(name, operation)                                        \
	__attribute__((noinline)) static uint64_t time_##name(void) \
	{                                                           \
		uint64_t start = now();                             \
                                                                    \
		operation;                                          \
		return now() - start;                               \
	}                                                           \
	static void measure_##name(void)                            \
	{                                                           \
		uint64_t samples[SAMPLES];                          \
                                                                    \
		for (int sample = 0; sample < SAMPLES; sample++)    \
			samples[sample] = time_##name();            \
		report("event " #name, samples);                    \
	}

ROW(load, sink = ordinary)
ROW(read, sink = guarded)
ROW(store, ordinary = 1)
ROW(write, guarded = 1)
ROW(call, pointer())
ROW(refusal, sva_cpu_kick(SVA_MAX_CPUS))
ROW(grant, sva_cpu_kick(0))

void core_main(uint32_t, uint32_t)
{
	pointer = target;
	measure_load();
	measure_read();
	measure_store();
	measure_write();
	measure_call();
	measure_refusal();
	measure_grant();
	print(WIRE_CONTROL, "done 0\n");
	for (;;)
		sva_idle();
}
