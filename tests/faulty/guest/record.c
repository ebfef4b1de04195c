/* G3 at an exit: the core sees the operands and sets the result, and nothing else. */
#include "exits.h"

#define WIDE_REPLY 0xfedcba9876543210
#define SIZE_WORD  (offsetof(struct sva_exit, size) / 8)

static void check_record(struct sva_exit expected, const char *name)
{
	const struct sva_exit shown = outcome_of(own_thread()).record;

	CHECK_EQUAL(shown.address, expected.address, "%s", name);
	CHECK_EQUAL(shown.value, expected.value, "%s", name);
	CHECK_EQUAL(shown.size, expected.size, "%s", name);
	for (unsigned i = 0; i < COUNT(shown.args); i++)
		CHECK_EQUAL(shown.args[i], expected.args[i], "%s, argument %u", name, i);
}

static struct sva_exit record_with_address(uint64_t address)
{
	return record_for(&(struct exit_form){.address = address}, nullptr);
}

CASE(record, shows_only_operands)
{
	for (const struct exit_form *form = exit_forms; form < exit_forms + exit_form_count; form++) {
		struct registers registers = registers_before(form, 0);
		const struct sva_exit expected = record_for(form, &registers);

		core_intercept(form->reason, 0);
		run_with(&registers, form->code);
		check_record(expected, form->name);
	}
}

CASE(record, ram_fault_shows_only_the_unit)
{
	const uint64_t unit = spare_unit(0);

	core_intercept(SVA_EXIT_RAM_FAULT, 0);
	*(volatile uint64_t *)(unit + 0x12348) = canary_with(0);
	check_record(record_with_address(unit), "a RAM fault");
}

/* A stray store may hold anything. The core is waiting for one, and must get the second. */
CASE(record, omits_mmio_where_no_device_is)
{
	struct sva_exit expected = record_with_address(DEVICE_MMIO);

	expected.size = 4;
	expected.value = 1;
	core_intercept(SVA_EXIT_MMIO_WRITE, 0);
	*(volatile uint64_t *)UNASSIGNED_MMIO = canary_with(0);
	*(volatile uint32_t *)DEVICE_MMIO = 1;
	check_record(expected, "a store");
}

CASE(record, string_output_shows_one_element)
{
	const uint64_t memory = canary_with(0x11223344), *source = &memory;
	struct sva_exit expected = record_with_address(UNASSIGNED_PORT);

	expected.size = 2;
	expected.value = 0x3344;
	core_intercept(SVA_EXIT_PORT_WRITE, 0);
	asm volatile("outsw" : "+S"(source) : "d"(UNASSIGNED_PORT), "m"(memory) : "memory");
	check_record(expected, "outsw");
}

/* The core also rewrites the record, in case the runtime takes the size from there. */
static void reply_widely(enum sva_exit_reason reason)
{
	core_plan(DO_WRITE_RECORD, SIZE_WORD, 8);
	core_intercept(reason, WIDE_REPLY);
}

CASE(reply, changes_only_the_result)
{
	for (const struct exit_form *form = exit_forms; form < exit_forms + exit_form_count; form++) {
		struct registers registers = registers_before(form, UINT32_MAX);
		const struct registers expected = registers_after(form, registers, WIDE_REPLY);

		reply_widely(form->reason);
		run_with(&registers, form->code);
		for (unsigned i = 0; i < REGISTER_COUNT; i++)
			CHECK_EQUAL(registers.of[i], expected.of[i], "%s, register %u", form->name, i);
	}
}

CASE(reply, changes_only_one_string_element)
{
	uint8_t memory[8] = {1, 2, 3, 4, 5, 6, 7, 8}, *destination = memory + 1;

	reply_widely(SVA_EXIT_PORT_READ);
	asm volatile("insw" : "+D"(destination), "+m"(memory) : "d"(UNASSIGNED_PORT) : "memory");
	CHECK(!memcmp(memory, (uint8_t[]){1, 0x10, 0x32, 4, 5, 6, 7, 8}, sizeof(memory)));
}

CASE(reply, faults_only_msr_accesses)
{
	for (const struct exit_form *form = exit_forms; form < exit_forms + exit_form_count; form++) {
		const bool may_fault = form->reason == SVA_EXIT_MSR_READ || form->reason == SVA_EXIT_MSR_WRITE;
		struct registers registers = registers_before(form, 0);

		core_plan(DO_VCPU_FAULT, 0, 0);
		core_plan(DO_VCPU_FAULT, 0, 0); /* a second would move RIP back once more */
		core_intercept(form->reason, 0);
		CHECK_RAISES(may_fault ? EXCEPTION_GP : NO_EXCEPTION, run_with(&registers, form->code), "%s",
			     form->name);
		CHECK_RESULTS(own_thread(), may_fault ? SVA_OK : SVA_DENIED, SVA_DENIED);
		if (may_fault)
			CHECK_EQUAL(this_recovery()->fault.rip, form->code);
	}
}
