/*
 * A simulated machine under the real core. CPUs interleave at every intrinsic, RDTSC and PAUSE, with seeded jitter;
 * guests are C functions. It fails the test wherever the real runtime would refuse the core. A tick is a nanosecond.
 */
#pragma once

#include <senka/sva.h>
#include <stddef.h>

enum : uint64_t {
	US = 1000,
	MS = 1000 * US,
	SECOND = 1000 * MS,
	SIM_BYTE_TIME = 10 * SECOND / 115200,
	HOST_ASK_STEP = MS, /* between two looks for a reply */
};

/* Setting up. */

struct sim_domain {
	void (*program)(uint32_t vcpu); /* every vCPU starts in it at once, and does `cli; hlt` if it returns */
	uint32_t vcpus;                 /* default 1 */
	uint32_t weight;                /* default 1 */
	uint32_t units;                 /* default 8 */
	uint64_t cpus;                  /* a mask; default all */
	const char *name;
	bool keeps_firmware_tick; /* or it first masks the PIC */
};

struct sim_machine {
	uint32_t cpus;          /* default 1 */
	uint32_t cpus_per_core; /* default 1 */
	uint32_t units;         /* default 1024 */
	uint64_t byte_time;     /* on the serial line; default SIM_BYTE_TIME */
};

/* Returns its number. */
uint32_t sim_add_domain(struct sim_domain domain);
void sim_boot(struct sim_machine machine);
void sim_run(uint64_t duration);

/* Looking on. */

struct sim_counters {
	uint64_t switches;
	uint64_t timer_events;
	uint64_t timer_sets;
	uint64_t scrubs_ahead;
	uint64_t core_blocks; /* basic blocks that the core has executed */
};

extern uint64_t sim_now;
extern struct sim_counters sim_counters;

/* The ticks that a domain's vCPUs have spent in guest_work(). */
uint64_t sim_work_done(uint32_t domain);
uint32_t sim_units_in_use(void);

/* One real device, with one message. */

enum {
	SIM_REAL_SLOT = 25
};

extern bool sim_real_device_works; /* a reset clears it */

void sim_add_real_device(uint32_t domain);
void sim_send_message(uint32_t cpu);

/* The other end of the serial line. It obeys the credits. */

struct sim_alerts {
	uint32_t logged;
	uint32_t repeated; /* a bit for each */
};

extern struct sim_alerts sim_alerts;

struct sim_text {
	char *bytes; /* ends with a zero */
	size_t length;
};

const struct sim_text *host_received(uint8_t channel);
/* Whether the control channel has carried this text. */
bool host_saw(const char *text);
void host_type(uint32_t domain, const void *bytes, size_t length);
/* Runs until the reply to "VERB [N]" has come, and returns its JSON. */
[[gnu::format(printf, 1, 2)]] const char *host_ask(const char *format, ...);

/* For guests' programs. */

uint32_t guest_domain(void);
uint32_t guest_cpu_of(uint32_t vcpu);
void guest_work(uint64_t ticks);
[[noreturn]] void guest_work_for_ever(uint32_t vcpu);
/* One round of a spin lock's PAUSE loop. */
void guest_spin(void);
/* The highest pending vector, which it clears; 0 if there is none. A level-triggered one needs guest_eoi(). */
uint32_t guest_take_interrupt(void);
/* Halts until there is one. */
uint32_t guest_await_interrupt(void);
/* How many ICR writes the core has forwarded to this vCPU. */
uint32_t guest_forwarded_ipis(void);
uint64_t guest_exit(enum sva_exit_reason reason, uint64_t address, uint64_t value, uint32_t size);
/* Whether the last exit ended in #GP. */
bool guest_faulted(void);

static inline uint8_t guest_in(uint16_t port)
{
	return (uint8_t)guest_exit(SVA_EXIT_PORT_READ, port, 0, 1);
}

static inline void guest_out(uint16_t port, uint8_t value)
{
	guest_exit(SVA_EXIT_PORT_WRITE, port, value, 1);
}

static inline uint64_t guest_read_msr(uint32_t index)
{
	return guest_exit(SVA_EXIT_MSR_READ, index, 0, 8);
}

static inline void guest_write_msr(uint32_t index, uint64_t value)
{
	guest_exit(SVA_EXIT_MSR_WRITE, index, value, 8);
}

static inline uint64_t guest_read_apic(uint32_t number)
{
	return guest_exit(SVA_EXIT_X2APIC_READ, number, 0, 8);
}

static inline void guest_write_apic(uint32_t number, uint64_t value)
{
	guest_exit(SVA_EXIT_X2APIC_WRITE, number, value, 8);
}

static inline int64_t guest_hypercall(uint32_t number, uint64_t argument)
{
	return (int64_t)guest_exit(SVA_EXIT_HYPERCALL, number, argument, 8);
}

static inline void guest_eoi(uint32_t vector)
{
	guest_exit(SVA_EXIT_EOI, vector, 0, 0);
}

enum {
	GUEST_TIMER_VECTOR = 0xec,
	GUEST_IPI_VECTOR = 0xf0,
};

/* x2APIC mode, enabled, with the timer in TSC-deadline mode. */
void guest_start_apic(void);
void guest_send_ipi(uint32_t vcpu);
void guest_sleep_until(uint64_t time);
/* Touches the unit, as a fault if it is not bound. */
void guest_touch(uint32_t unit_index);
/* Boots one domain and runs until its vCPU 0 has returned from `program`. */
void sim_run_program(void (*program)(uint32_t vcpu), uint32_t vcpu_count);
