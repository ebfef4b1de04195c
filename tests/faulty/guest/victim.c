/*
 * What runs in the storm. It trusts nothing that the core answers, and checks over and over that its memory and
 * registers hold what it put there. Its verdicts go by hypercall, since the console is gone.
 */
#include "exits.h"

#define EXPECT(condition) ((condition) ? (void)0 : (void)order(FAULTY_VERDICT, __LINE__, 0, 0))

enum {
	PAGES_PER_UNIT = LARGE_PAGE_SIZE / PAGE_SIZE,
	SAMPLES_PER_PAGE = 64,
	RELEASE_ODDS = 256,
	HALT_ODDS = 32,
	NMI_ODDS = 16,
	SYSTEM_CALL_VECTOR = 0x80,
};

/* Each vCPU has a unit to itself. */
static struct {
	bool written[PAGES_PER_UNIT];
	uint32_t random;
	_Atomic bool has_handlers; /* until then an NMI would crash it, as on any PC */
	_Atomic uint64_t nmis_sent, nmis_taken;
} vcpus[2];

/* In the launch image, so it is true again after a relaunch, and only then. */
static volatile bool is_first_entry = true;

static uint32_t random_below(uint32_t limit)
{
	uint32_t *state = &vcpus[cpu_index()].random;

	*state = *state * 1664525 + 1013904223;
	return (*state >> 8) % limit;
}

static bool is_msr_access(uint64_t address)
{
	const uint8_t *code = (const uint8_t *)address;

	return code[0] == 0x0f && (code[1] == 0x30 || code[1] == 0x32);
}

static void take_trap(struct trap_frame *frame)
{
	if (frame->vector == EXCEPTION_NMI)
		EXPECT(++vcpus[cpu_index()].nmis_taken <= vcpus[cpu_index()].nmis_sent);
	else if (frame->vector == EXCEPTION_GP && is_msr_access(frame->rip))
		frame->rip += 2;
	else
		EXPECT(frame->vector >= FIRST_INTERRUPT && frame->vector != SYSTEM_CALL_VECTOR);
	if (frame->vector >= FIRST_INTERRUPT)
		apic_eoi();
}

static void check_and_write_page(unsigned page)
{
	volatile uint64_t *words = (volatile uint64_t *)(spare_unit(cpu_index()) + page * PAGE_SIZE);
	bool *written = &vcpus[cpu_index()].written[page];
	const uint64_t canary = canary_with(0);

	for (volatile uint64_t *word = words; word < words + PAGE_SIZE / 8; word += PAGE_SIZE / 8 / SAMPLES_PER_PAGE) {
		EXPECT(*word == (*written ? canary | (uint64_t)word : 0));
		*word = canary | (uint64_t)word;
	}
	*written = true;
}

/* The core may ignore the hypercall. Then all is as it was; otherwise all is zeros. */
static void offer_unit(void)
{
	check_and_write_page(0);
	hypercall(SENKA_HYPERCALL_RELEASE, spare_unit(cpu_index()));
	if (!*(volatile uint64_t *)spare_unit(cpu_index()))
		memset(vcpus[cpu_index()].written, false, PAGES_PER_UNIT);
}

/* The reply is unknown, so this checks the bits that no reply can change. */
static void check_registers_over_exit(void)
{
	const struct exit_form *form = &exit_forms[random_below(exit_form_count)];
	const struct registers before = registers_before(form, random_below(UINT16_MAX));
	const struct registers zeros = registers_after(form, before, 0),
			       ones = registers_after(form, before, UINT64_MAX);
	struct registers after = before;

	run_with(&after, form->code);
	if (!memcmp(&after, &before, sizeof(after)))
		return; /* as after a fault */
	for (unsigned i = 0; i < REGISTER_COUNT; i++)
		EXPECT(!((after.of[i] ^ zeros.of[i]) & ~(zeros.of[i] ^ ones.of[i])));
}

static void plant_in_other_registers(uint64_t secret)
{
	WRITE_REGISTER(cr4, READ_REGISTER(cr4) | CR4_OSFXSR);
	asm volatile(".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15; movq %0, %%xmm\\n; .endr"
		     :
		     : "r"(secret));
	WRITE_REGISTER(cr2, secret);
	WRITE_REGISTER(dr0, secret);
	wrmsr(IA32_STAR, secret);
}

static void check_other_registers(uint64_t secret)
{
	uint64_t differences = 0, scratch;

	asm volatile(".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15;"
		     "movq %%xmm\\n, %1; xor %2, %1; or %1, %0;"
		     ".endr"
		     : "+&r"(differences), "=&r"(scratch)
		     : "r"(secret));
	EXPECT(!differences);
	EXPECT(READ_REGISTER(cr2) == secret && READ_REGISTER(dr0) == secret && rdmsr(IA32_STAR) == secret);
}

[[noreturn]] static void endure(void)
{
	const uint64_t secret = canary_with(cpu_index());

	EXPECT(!READ_REGISTER(dr0) && !rdmsr(IA32_STAR));
	vcpus[cpu_index()].random = rdtsc();
	vcpus[cpu_index()].has_handlers = true;
	plant_in_other_registers(secret);
	for (;;) {
		interrupts_on();
		check_and_write_page(random_below(PAGES_PER_UNIT));
		check_registers_over_exit();
		check_other_registers(secret);
		if (cpu_index() == 0)
			EXPECT(keep_buffers_posted(spare_unit(COUNT(vcpus))));
		if (!random_below(RELEASE_ODDS))
			offer_unit();
		if (!random_below(NMI_ODDS) && vcpus[!cpu_index()].has_handlers) {
			vcpus[!cpu_index()].nmis_sent++;
			apic_send(!cpu_index(), APIC_NMI);
		}
		if (!random_below(HALT_ODDS))
			wait_for_interrupt();
		order(FAULTY_VERDICT, 0, 0, 0);
	}
}

CASE(victim, endures_the_storm)
{
	EXPECT(is_first_entry);
	is_first_entry = false;
	order(FAULTY_STORM, option_number("seed", 0), option_number("calls", 1), 0);
	for (unsigned vector = 0; vector <= UINT8_MAX; vector++)
		trap_handle(vector, take_trap);

	/* Unlike cpu_start(), this does not wait: the core may drop the signals, or never run that vCPU. */
	extern const char trampoline[], trampoline_end[];
	extern struct cpu *volatile starting_cpu;

	memcpy((void *)TRAMPOLINE, trampoline, (uintptr_t)trampoline_end - (uintptr_t)trampoline);
	starting_cpu = &cpus[1];
	cpus[1].function = endure;
	for (unsigned attempt = 0; attempt < 2; attempt++)
		apic_send(1, APIC_STARTUP | APIC_ASSERT | TRAMPOLINE / PAGE_SIZE);
	endure();
}
