/* Interrupt messages with any content reach only this domain's vCPUs, and each one that gets a message is woken. */
#include "identity.h"
#include "waking.h"

SHRINK(SVA_MAX_VCPUS, 16);
UNWIND(resolve_logical, 0, 4);
UNWIND(takers, 0, 3);
UNWIND(apic_bus_send_ipi, 0, 4);
UNWIND(apic_bus_send_ipi, 1, 4);
UNWIND(apic_bus_send_entry, 0, 4);
UNWIND(empty_mailbox, 0, 3);

#include "devices/apic_bus.c"

static uint64_t posted, accepted[VECTOR_WORDS];

static enum sva_status post(uint32_t thread)
{
	check(thread - FIRST_VCPU_THREAD < this_domain.vcpu_count, "the thread is one of this domain's vCPUs");
	check(!(posted & BIT(thread)), "it gets the message once");
	if (either())
		return SVA_DENIED;
	posted |= BIT(thread);
	return SVA_OK;
}

enum sva_status sva_vcpu_post(uint32_t thread, uint32_t)
{
	return post(thread);
}

enum sva_status sva_vcpu_forward_ipi(uint32_t thread)
{
	return post(thread);
}

enum sva_status sva_vcpu_interrupt(uint32_t, bool)
{
	return any(enum sva_status);
}

void lapic_accept(uint8_t vector, bool)
{
	accepted[vector / 64] |= BIT(vector % 64);
}

static uint64_t all_vcpus(void)
{
	return BIT(this_domain.vcpu_count) - 1;
}

static bool is_valid(void)
{
	return within(bus.present | bus.x2apic, all_vcpus()) && within(bus.enabled, bus.present);
}

static void any_bus(void)
{
	any_identity();
	havoc(bus);
	assume(is_valid());
}

PROOF(apic_bus_ipi)
{
	any_bus();

	uint64_t targets = any(uint64_t) & all_vcpus();

	if (either())
		apic_bus_try_fixed_ipi(any(uint8_t), any_below(SVA_MAX_VCPUS));
	else
		apic_bus_send_ipi(any(uint32_t), targets);
	check(woken == posted, "whoever gets a message is woken");
	check(within(alerted, targets << FIRST_VCPU_THREAD), "mail goes only to those named");
}

PROOF(apic_bus_entry)
{
	any_bus();
	check(within(apic_bus_resolve(any(uint32_t), either(), either()) | apic_bus_everyone(), all_vcpus()),
	      "any destination names only vCPUs that exist");
	apic_bus_send_entry(any(uint64_t));
	check(woken == posted, "whoever gets a message is woken");
	check(within(alerted | posted, bus.enabled << FIRST_VCPU_THREAD), "only an enabled APIC takes a vector");
}

PROOF(apic_bus_own_end)
{
	uint32_t word = any_below(VECTOR_WORDS);

	any_bus();
	apic_bus_publish(any(struct apic_address));
	check(is_valid(), "any address keeps the bus valid");

	this_vcpu = 0;
	for (uint32_t index = 0; index < VECTOR_WORDS; index++)
		bus.mailboxes[0].vectors[index] = up_to_two_bits_of(UINT64_MAX);

	uint64_t mailed = bus.mailboxes[0].filled ? bus.mailboxes[0].vectors[word] : 0;

	apic_bus_collect();
	check(accepted[word] == mailed, "the vectors that were mailed are accepted, and no others");
	apic_bus_discard();
	check(!bus.mailboxes[0].vectors[word], "no mail outlasts an INIT");
}
