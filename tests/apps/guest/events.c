/* Exits for the tracer to record, and for the hypapps of ../hypapps/ and of the manual to take. */
#include <case.h>

#include "../hypapps/calls.h"

enum : uint64_t {
	SECRET = 0x5ec2e75ec2e75ec2
};

CASE(traced, makes_exits)
{
	for (uint64_t i = 0; i < option_number("writes", 0); i++)
		outl(UNASSIGNED_PORT, i);
	hypercall(SENKA_HYPERCALL_NOP, 0);
}

CASE(manual, adds)
{
	report("%ld", hypercall(SENKA_HYPERCALL(0x80, 1), 30));
	report("%ld", hypercall(SENKA_HYPERCALL(0x80, 1), 12));
}

CASE(witness, takes_accesses)
{
	outb(WITNESS_PORT, 41);
	CHECK_EQUAL(inb(WITNESS_PORT), 42);
	wrmsr(WITNESS_MSR, 0x100000000);
	CHECK_EQUAL(rdmsr(WITNESS_MSR), 0x100000001);
	CHECK_EQUAL(inb(UNASSIGNED_PORT), UINT8_MAX);
	CHECK_EQUAL(*(volatile uint32_t *)0xfeb00040, UINT32_MAX);
	CHECK_EQUAL(hypercall(SENKA_HYPERCALL_NOP, 0), 0);
	*(volatile uint64_t *)spare_ram().base = 1;
	CHECK_EQUAL(hypercall(WITNESS_LAST_TOUCH, 0), spare_ram().base);
}

CASE(witness, watches_a_page)
{
	volatile uint64_t *word = (uint64_t *)spare_ram().base + PAGE_SIZE;

	*word = SECRET;
	CHECK_EQUAL(hypercall(WATCHER_WATCH, (uint64_t)word), SECRET);
	*word = 1;
	CHECK_EQUAL(*word, 1);
	CHECK_EQUAL(hypercall(WITNESS_LAST_TOUCH, 0), word);
}

/* On an inspectable domain, with open=1, the same calls show what they would have done. */
CASE(clumsy, meddles)
{
	static volatile uint64_t secret = SECRET;
	bool open = option_number("open", 0);

	CHECK_EQUAL(hypercall(CLUMSY_READ_GUEST, (uint64_t)&secret), open ? SECRET : 0);
	hypercall(CLUMSY_WRITE_GUEST, (uint64_t)&secret);
	CHECK_EQUAL(secret, open ? 0 : SECRET);
}

CASE(clumsy, writes_wildly)
{
	hypercall(CLUMSY_WRITE_HOST, option_number("address", 0));
	report("survived");
}
