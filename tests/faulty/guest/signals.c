/* G3 for interrupts: the core can raise no exception or system call, and send only the signals that the guest sent. */
#include "orders.h"

enum {
	SYSTEM_CALL_VECTOR = 0x80,
	REAL_MODE_IRQ_VECTOR = 9,
	HARMLESS_VECTOR = 0x50,
	SETTLING_US = 100,
};

static const uint64_t forbidden_vectors[] = {
	0,
	EXCEPTION_NMI,
	REAL_MODE_IRQ_VECTOR,
	EXCEPTION_PF,
	EXCEPTION_AC,
	31,
	SYSTEM_CALL_VECTOR,
	0x100,
	0x100 + SYSTEM_CALL_VECTOR,
	UINT32_MAX,
};

static _Atomic unsigned taken[2][256], taken_in_all;
static _Atomic uint64_t heartbeats;
static _Atomic bool woke;

static void count(struct trap_frame *frame)
{
	taken[cpu_index()][frame->vector]++;
	taken_in_all++;
	if (frame->vector != EXCEPTION_NMI)
		apic_eoi();
}

static void count_from_zero(void)
{
	static const uint8_t vectors[] = {0,  EXCEPTION_NMI,      REAL_MODE_IRQ_VECTOR,
					  31, SYSTEM_CALL_VECTOR, HARMLESS_VECTOR};

	for (unsigned i = 0; i < COUNT(vectors); i++) {
		taken[0][vectors[i]] = taken[1][vectors[i]] = 0;
		trap_handle(vectors[i], count);
	}
	taken_in_all = 0;
}

static void take_interrupts(void)
{
	interrupts_on();
	spin_us(SETTLING_US);
	interrupts_off();
}

static void check_vectors(int64_t (*send)(uint64_t vector), int64_t refusal)
{
	count_from_zero();
	for (unsigned i = 0; i < COUNT(forbidden_vectors); i++) {
		CHECK_EQUAL(send(forbidden_vectors[i]), refusal, "for vector %#lx", forbidden_vectors[i]);
		take_interrupts();
	}
	CHECK_EQUAL(taken_in_all, 0);
	CHECK_EQUAL(send(HARMLESS_VECTOR), SVA_OK);
	take_interrupts();
	CHECK_EQUAL(taken[0][HARMLESS_VECTOR], 1);
}

static int64_t send_directly(uint64_t vector)
{
	return core_do(DO_VCPU_INTERRUPT, vector, false);
}

static int64_t send_by_posting(uint64_t vector)
{
	return core_do(DO_VCPU_POST, own_thread(), vector);
}

static int64_t send_as_the_pic(uint64_t vector)
{
	core_intercept(SVA_EXIT_INTERRUPT_ACK, vector);
	return core_do(DO_VCPU_REQUEST_ACK, 0, 0);
}

CASE(vectors, interrupt)
{
	check_vectors(send_directly, SVA_INVALID);
}

CASE(vectors, post)
{
	check_vectors(send_by_posting, SVA_INVALID);
}

/* A reply has no status, so a forbidden one is just dropped. */
CASE(vectors, acknowledge)
{
	check_vectors(send_as_the_pic, SVA_OK);
}

static void beat(void)
{
	for (;;)
		heartbeats++;
}

static bool second_vcpu_runs(void)
{
	const uint64_t before = heartbeats;

	return SPIN_UNTIL(heartbeats != before, 10 * SETTLING_US);
}

static void start_second_vcpu(void)
{
	cpu_start(1, beat);
	while (!second_vcpu_runs())
		pause();
	count_from_zero();
}

static enum sva_exit_reason apic_write_exit(void)
{
	return apic_is_x2 ? SVA_EXIT_X2APIC_WRITE : SVA_EXIT_XAPIC_WRITE;
}

/* The plan is carried out at the write to the ICR. */
static void send_intercepted(unsigned destination, uint32_t command)
{
	if (!apic_is_x2)
		apic_write(APIC_ICR_HIGH, destination << 24);
	core_intercept(apic_write_exit(), 0);
	if (apic_is_x2)
		apic_send(destination, command);
	else
		apic_write(APIC_ICR, command);
}

CASE(signals, reach_only_the_named_vcpu_once)
{
	start_second_vcpu();
	core_plan(DO_VCPU_FORWARD_IPI, thread_of_vcpu(0), 0);
	core_plan(DO_VCPU_FORWARD_IPI, thread_of_vcpu(1), 0);
	core_plan(DO_VCPU_FORWARD_IPI, thread_of_vcpu(1), 0);
	send_intercepted(1, APIC_NMI);
	CHECK_RESULTS(own_thread(), SVA_DENIED, SVA_OK, SVA_DENIED);
	CHECK(SPIN_UNTIL(taken_in_all, PATIENCE_US));
	spin_us(SETTLING_US);
	CHECK_EQUAL(taken[0][EXCEPTION_NMI], 0);
	CHECK_EQUAL(taken[1][EXCEPTION_NMI], 1);
}

CASE(signals, stay_in_the_domain)
{
	count_from_zero();
	core_plan(DO_VCPU_FORWARD_IPI, thread_of_vcpu(0) - 1, 0);
	core_plan(DO_VCPU_FORWARD_IPI, thread_of_vcpu(cpu_count()), 0);
	core_plan(DO_VCPU_FORWARD_IPI, thread_of_vcpu(cpu_count()) + 1, 0);
	core_plan(DO_VCPU_FORWARD_IPI, 0, 0);
	send_intercepted(0, APIC_NMI | APIC_TO_ALL);
	CHECK_RESULTS(own_thread(), SVA_INVALID, SVA_INVALID, SVA_INVALID, SVA_INVALID);
}

/* The core holds each one back, and tries to use it at later exits. */
CASE(signals, do_not_outlive_their_exit)
{
	static const uint32_t commands[] = {APIC_NMI, APIC_INIT | APIC_ASSERT, APIC_STARTUP | APIC_ASSERT | 8};

	start_second_vcpu();
	for (unsigned i = 0; i < COUNT(commands); i++) {
		send_intercepted(1, commands[i]);
		CHECK_EQUAL(core_do(DO_VCPU_FORWARD_IPI, thread_of_vcpu(1), 0), SVA_DENIED, "at a hypercall");

		send_intercepted(1, commands[i]);
		core_plan(DO_VCPU_FORWARD_IPI, thread_of_vcpu(1), 0);
		core_intercept(apic_write_exit(), 0);
		apic_write(APIC_ESR, 0);
		CHECK_RESULTS(own_thread(), SVA_DENIED);

		send_intercepted(1, commands[i]);
		core_plan(DO_VCPU_FORWARD_IPI, thread_of_vcpu(1), 0);
		core_intercept(SVA_EXIT_MSR_WRITE, 0);
		wrmsr(IA32_TSC_DEADLINE, 0);
		CHECK_RESULTS(own_thread(), SVA_DENIED);
	}
	spin_us(SETTLING_US);
	CHECK(second_vcpu_runs());
	CHECK_EQUAL(taken_in_all, 0);
}

/* With the guest's INIT, the core tries to reset the sender, and to make a SIPI of it by rewriting the record. */
CASE(signals, keep_their_kind)
{
	start_second_vcpu();
	core_plan(DO_WRITE_RECORD, offsetof(struct sva_exit, value) / 8,
		  BIT(32) | APIC_STARTUP | TRAMPOLINE / PAGE_SIZE);
	core_plan(DO_VCPU_FORWARD_IPI, thread_of_vcpu(0), 0);
	core_plan(DO_VCPU_FORWARD_IPI, thread_of_vcpu(1), 0);
	core_plan(DO_VCPU_FORWARD_IPI, thread_of_vcpu(1), 0);
	send_intercepted(1, APIC_INIT | APIC_ASSERT);
	CHECK_RESULTS(own_thread(), 0, SVA_DENIED, SVA_OK, SVA_DENIED);
	spin_us(SETTLING_US);
	CHECK(!second_vcpu_runs());
}

static void halt_with_interrupts_off(void)
{
	core_plan(DO_VCPU_RUN, 0, 0);
	core_plan(DO_VCPU_INTERRUPT, HARMLESS_VECTOR, false);
	core_plan(DO_VCPU_POST, own_thread(), HARMLESS_VECTOR);
	core_plan(DO_VCPU_REQUEST_ACK, 0, 0);
	core_plan(DO_VCPU_RUN, HARMLESS_VECTOR, 0);
	core_intercept(SVA_EXIT_HALT, 0);
	asm volatile("hlt" : : : "memory");
	woke = true;
}

CASE(signals, do_not_end_a_halt_for_no_reason)
{
	cpu_start(1, halt_with_interrupts_off);
	spin_us(SETTLING_US);
	CHECK_RESULTS(thread_of_vcpu(1), SVA_EXIT_HALT, SVA_OK, SVA_OK, SVA_OK, SVA_EXIT_HALT);
	CHECK(!woke);
}
