/* The operations that the benchmark times. */
#include "rows.h"

enum {
	VECTOR = 0x40,
	CPUID_1_ECX_TSC_DEADLINE = BIT(24),
	SETTLE_US = 10,    /* lets the other CPU get back to its loop, or to sleep */
	OVERLAP_US = 3000, /* covers the distance between two domains' starts */
	RELEASE_SAMPLES = 16,
};

static void (*chosen)(void);

static void nothing(void)
{
}

/* Exits that are answered at once */

static void senka_nop(void)
{
	hypercall(SENKA_HYPERCALL_NOP, 0);
}

static void kvm_nop(void)
{
	hypercall(KVM_HC_VAPIC_POLL_IRQ, 0);
}

static void xen_nop(void)
{
	xen_hypercall(XEN_HYPERVISOR_XEN_VERSION, 0, nullptr);
}

static const char *choose_nop(void)
{
	static void (*const nops[])(void) = {
		[HYPERVISOR_SENKA] = senka_nop, [HYPERVISOR_KVM] = kvm_nop, [HYPERVISOR_XEN] = xen_nop};

	chosen = nops[hypervisor];
	return chosen ? nullptr : "a hypervisor";
}

static void read_cpuid(void)
{
	cpuid(0, 0);
}

static void read_apic_base(void)
{
	rdmsr(IA32_APIC_BASE);
}

static void read_port(void)
{
	inb(PIC_MASTER_DATA);
}

static void read_mmio(void)
{
	(void)*IOAPIC_WINDOW;
}

/* Interrupts. The APIC's MSRs are written directly, to keep the guest's own share of each figure small. */

alignas(64) static volatile bool handled;
static uint64_t ipi_command;
static uint64_t deadline;

[[gnu::interrupt]] static void answer(void *)
{
	handled = true;
	wrmsr(IA32_X2APIC + APIC_EOI, 0);
}

static void wait_until_handled(void)
{
	while (!handled)
		continue;
}

static void expect_interrupt(void)
{
	handled = false;
	interrupts_on();
}

static const char *aim_at(uint32_t destination)
{
	trap_set_gate(VECTOR, answer, KERNEL_CS, false);
	ipi_command = (uint64_t)destination << 32 | VECTOR;
	return apic_is_x2 ? nullptr : "x2APIC";
}

static const char *aim_at_self(void)
{
	return aim_at(apic_id());
}

static void send_ipi(void)
{
	wrmsr(IA32_X2APIC + APIC_ICR, ipi_command);
	wait_until_handled();
}

static const char *set_up_timer(void)
{
	if (!(cpuid(1, 0).ecx & CPUID_1_ECX_TSC_DEADLINE))
		return "the TSC-deadline timer";
	apic_use_deadline_timer(VECTOR);
	return aim_at_self();
}

static void choose_distant_deadline(void)
{
	deadline = rdtsc() + tsc_hz();
}

static void write_deadline(void)
{
	wrmsr(IA32_TSC_DEADLINE, deadline);
}

static void disarm_timer(void)
{
	wrmsr(IA32_TSC_DEADLINE, 0);
}

static void choose_past_deadline(void)
{
	deadline = rdtsc();
	expect_interrupt();
}

static void fire_timer(void)
{
	write_deadline();
	wait_until_handled();
}

/* A second CPU */

alignas(64) static volatile bool partner_stays;

static const char *start_partner(void (*function)(void))
{
	if (cpu_count() < 2)
		return "two CPUs";
	partner_stays = true;
	cpu_start(1, function);
	return nullptr;
}

static void stop_partner(void)
{
	partner_stays = false;
	cpu_join(1);
}

/* Without PAUSE, which would invite exits. */
static void spin(void)
{
	interrupts_on();
	while (partner_stays)
		continue;
}

static void halt(void)
{
	while (partner_stays)
		wait_for_interrupt();
}

static const char *start_target(void (*function)(void))
{
	const char *missing = cpu_count() < 2 ? "two CPUs" : aim_at(cpus[1].apic_id);

	return missing ? missing : start_partner(function);
}

static const char *start_spinning_target(void)
{
	return start_target(spin);
}

static const char *start_halting_target(void)
{
	return start_target(halt);
}

static void let_target_settle(void)
{
	for (uint64_t end = rdtsc() + ticks_from_us(SETTLE_US); rdtsc() < end;)
		continue;
	handled = false;
}

static void stop_target(void)
{
	partner_stays = false;
	apic_send(cpus[1].apic_id, VECTOR);
	cpu_join(1);
}

/* Memory. Both rows take fresh RAM from the same place. */

static volatile char *next_page;

static const char *take_ram(uint64_t size)
{
	static uint64_t used;
	struct range spare = spare_ram();

	size = __builtin_align_up(size, LARGE_PAGE_SIZE);
	if (size > spare.size - used)
		return "more RAM";
	next_page = (volatile char *)(spare.base + used);
	used += size;
	return nullptr;
}

/* With 2 MiB pages the median is no fault at all, and the mean is the cost per 4 KiB. */
static const char *take_untouched_pages(void)
{
	return take_ram((WARM_UP_SAMPLES + MAX_SAMPLES + 1) * PAGE_SIZE);
}

static void choose_next_page(void)
{
	next_page += PAGE_SIZE;
}

static void touch_page(void)
{
	*next_page = 1;
}

static const char *set_up_shootdown(void)
{
	const char *missing = hypervisor != HYPERVISOR_SENKA ? "Senka" : take_ram(LARGE_PAGE_SIZE);

	return missing ? missing : start_partner(spin);
}

static void release_page(void)
{
	hypercall(SENKA_HYPERCALL_RELEASE, (uint64_t)next_page);
}

/* Switches. The two vCPUs, or two domains that both run the row, must share one CPU. */

static volatile bool partners_turn;

static void senka_yield(void)
{
	hypercall(SENKA_HYPERCALL_YIELD, 0);
}

static void kvm_yield(void)
{
	hypercall(KVM_HC_SCHED_YIELD, cpus[!cpu_index()].apic_id);
}

static void xen_yield(void)
{
	xen_hypercall(XEN_HYPERVISOR_SCHED_OP, XEN_SCHEDOP_YIELD, nullptr);
}

static const char *choose_yield(void)
{
	static void (*const yields[])(void) = {
		[HYPERVISOR_SENKA] = senka_yield, [HYPERVISOR_KVM] = kvm_yield, [HYPERVISOR_XEN] = xen_yield};

	chosen = yields[hypervisor];
	return chosen ? nullptr : "a hypervisor";
}

static void hand_turns_back(void)
{
	while (partner_stays) {
		partners_turn = false;
		chosen();
	}
}

static const char *set_up_vcpu_switch(void)
{
	const char *missing = choose_yield();

	return missing ? missing : start_partner(hand_turns_back);
}

static void hand_turn_over(void)
{
	partners_turn = true;
	do
		chosen();
	while (partners_turn);
}

static void keep_yielding(void)
{
	for (uint64_t end = rdtsc() + ticks_from_us(OVERLAP_US); rdtsc() < end;)
		chosen();
}

static const char *set_up_domain_switch(void)
{
	const char *missing = hypervisor == HYPERVISOR_KVM ? "a yield to another domain" : choose_yield();

	if (!missing)
		keep_yielding();
	return missing;
}

const struct row rows[] = {
	{"loop", .operation = nothing},
	{"hypercall", choose_nop, .chosen_operation = &chosen},
	{"cpuid", .operation = read_cpuid},
	{"rdmsr", .operation = read_apic_base},
	{"port-read", .operation = read_port},
	{"mmio-read", .operation = read_mmio},
	{"self-ipi", aim_at_self, expect_interrupt, .operation = send_ipi},
	{"deadline-write", set_up_timer, choose_distant_deadline, disarm_timer, .operation = write_deadline},
	{"timer", set_up_timer, choose_past_deadline, .operation = fire_timer},
	{"ept-fault", take_untouched_pages, choose_next_page, .operation = touch_page},
	{"ipi-spinning", start_spinning_target, let_target_settle, stop_target, .operation = send_ipi, .samples = 256},
	{"ipi-halted", start_halting_target, let_target_settle, stop_target, .operation = send_ipi, .samples = 256},
	{"shootdown", set_up_shootdown, touch_page, stop_partner, .operation = release_page,
	 .samples = RELEASE_SAMPLES},
	{"yield", choose_yield, .chosen_operation = &chosen, .on_request = true},
	{"vcpu-switch", set_up_vcpu_switch, .finish = stop_partner, .operation = hand_turn_over, .round_trip = true,
	 .on_request = true},
	{"domain-switch", set_up_domain_switch, .finish = keep_yielding, .chosen_operation = &chosen,
	 .round_trip = true, .on_request = true},
};

const unsigned row_count = COUNT(rows);
