#include "case.h"

#define PATTERN 0x5ec2e75ec2e75ec2

enum {
	RELEASE_ROUNDS = 4
};

static void check_registers_survive(uint64_t number)
{
	uint64_t changed;

	asm volatile(".irp r, rbx, rcx, rdx, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15;"
		     "movabs %1, %%\\r;"
		     ".endr;"
		     "stc; vmcall; setnc %%al;"
		     ".irp r, rcx, rdx, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15;"
		     "xor %%rbx, %%\\r; or %%\\r, %%rax;"
		     ".endr;"
		     "movabs %1, %%rcx; xor %%rcx, %%rbx; or %%rbx, %%rax"
		     : "=a"(changed)
		     : "i"(PATTERN), "a"(number)
		     : "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "cc");
	CHECK_EQUAL(changed, 0, "hypercall %#lx", number);
}

CASE(hypercalls, results)
{
	CHECK_EQUAL(hypercall(SENKA_HYPERCALL_NOP, 0), 0);
	CHECK_EQUAL(hypercall(SENKA_HYPERCALL_YIELD, 0), 0);
	CHECK_EQUAL(hypercall(SENKA_HYPERCALL(0xff, 7), 0), SENKA_HYPERCALL_UNKNOWN);
	CHECK_EQUAL(hypercall(KVM_HC_VAPIC_POLL_IRQ, 0), SENKA_HYPERCALL_UNKNOWN);
	check_registers_survive(SENKA_HYPERCALL_NOP);
	check_registers_survive(SENKA_HYPERCALL_YIELD);
}

static void release_first_spare_page(void)
{
	hypercall(SENKA_HYPERCALL_RELEASE, spare_ram().base);
}

CASE(hypercalls, undefined_in_ring3)
{
	volatile uint64_t *word = (volatile uint64_t *)spare_ram().base;

	*word = PATTERN;
	CHECK_EQUAL(attempt_in_ring3(release_first_spare_page), EXCEPTION_UD);
	CHECK_EQUAL(*word, PATTERN);
}

CASE(hypercalls, release_refuses_bad_addresses)
{
	const struct range spare = spare_ram();
	const uint64_t addresses[] = {spare.base + PAGE_SIZE, spare.base + spare.size + LARGE_PAGE_SIZE, XAPIC_ADDRESS,
				      spare.base + BIT(48), -LARGE_PAGE_SIZE};

	fill_memory(spare.base, 2 * PAGE_SIZE, PATTERN);
	for (unsigned i = 0; i < COUNT(addresses); i++)
		CHECK_EQUAL(hypercall(SENKA_HYPERCALL_RELEASE, addresses[i]), SENKA_HYPERCALL_INVALID, "%#lx",
			    addresses[i]);
	CHECK_EQUAL(*(volatile uint64_t *)(spare.base + PAGE_SIZE), PATTERN);
}

static _Atomic unsigned arrivals;

/* The count only grows, so that a CPU that is slow to leave one meeting cannot miss it. */
static void meet(unsigned *meetings)
{
	arrivals++;
	++*meetings;
	while (arrivals < *meetings * cpu_count())
		pause();
}

static void watch_releases(void)
{
	const uint64_t page = spare_ram().base;
	unsigned meetings = 0;

	for (unsigned round = 0; round < RELEASE_ROUNDS; round++) {
		const bool mine = round % cpu_count() == cpu_index();

		if (mine)
			fill_memory(page, LARGE_PAGE_SIZE, PATTERN);
		meet(&meetings);
		CHECK_EQUAL(*(volatile uint64_t *)page, PATTERN); /* fills this CPU's TLB */
		meet(&meetings);
		if (mine)
			CHECK_EQUAL(hypercall(SENKA_HYPERCALL_RELEASE, page), 0);
		meet(&meetings);
		CHECK(is_all_zeros(page, LARGE_PAGE_SIZE), "on CPU %u", cpu_index());
		meet(&meetings);
	}
}

CASE(hypercalls, release_gives_zeros_on_all_cpus)
{
	on_all_cpus(watch_releases);
}

CASE(hypercalls, release_twice)
{
	const uint64_t page = spare_ram().base;

	CHECK_EQUAL(hypercall(SENKA_HYPERCALL_RELEASE, page), 0);
	CHECK_EQUAL(hypercall(SENKA_HYPERCALL_RELEASE, page), 0);
	CHECK(is_all_zeros(page, LARGE_PAGE_SIZE));
}

/* Otherwise the core could roll a page back to what the launch image put there. */
CASE(module, released_part_reads_as_zeros)
{
	const uint64_t touched = __builtin_align_up(boot_info.module.base, LARGE_PAGE_SIZE);
	const uint64_t untouched = touched + LARGE_PAGE_SIZE;

	CHECK(untouched + LARGE_PAGE_SIZE <= boot_info.module.base + boot_info.module.size);
	CHECK(!is_all_zeros(touched, LARGE_PAGE_SIZE));
	CHECK_EQUAL(hypercall(SENKA_HYPERCALL_RELEASE, touched), 0);
	CHECK_EQUAL(hypercall(SENKA_HYPERCALL_RELEASE, untouched), 0);
	CHECK(is_all_zeros(touched, LARGE_PAGE_SIZE));
	CHECK(is_all_zeros(untouched, LARGE_PAGE_SIZE));
}
