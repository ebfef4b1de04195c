#include "exits.h"

#define UNASSIGNED_MSR 0x12345678

void in_1(void), in_2(void), in_4(void), out_1(void), out_2(void), out_4(void);
void load_1(void), load_2(void), load_4(void), store_1(void), store_2(void), store_4(void);
void read_msr(void), write_msr(void), call_hypervisor(void);

#define FORM(code, reason, address, size) {#code, code, SVA_EXIT_##reason, address, size}

const struct exit_form exit_forms[] = {
	FORM(in_1, PORT_READ, UNASSIGNED_PORT, 1),
	FORM(in_2, PORT_READ, UNASSIGNED_PORT, 2),
	FORM(in_4, PORT_READ, UNASSIGNED_PORT, 4),
	FORM(out_1, PORT_WRITE, UNASSIGNED_PORT, 1),
	FORM(out_2, PORT_WRITE, UNASSIGNED_PORT, 2),
	FORM(out_4, PORT_WRITE, UNASSIGNED_PORT, 4),
	FORM(load_1, MMIO_READ, DEVICE_MMIO, 1),
	FORM(load_2, MMIO_READ, DEVICE_MMIO, 2),
	FORM(load_4, MMIO_READ, DEVICE_MMIO, 4),
	FORM(store_1, MMIO_WRITE, DEVICE_MMIO, 1),
	FORM(store_2, MMIO_WRITE, DEVICE_MMIO, 2),
	FORM(store_4, MMIO_WRITE, DEVICE_MMIO, 4),
	FORM(read_msr, MSR_READ, UNASSIGNED_MSR, 0),
	FORM(write_msr, MSR_WRITE, UNASSIGNED_MSR, 0),
	FORM(call_hypervisor, HYPERCALL, SENKA_HYPERCALL(0xe0, 0), 0),
	FORM(call_hypervisor, HYPERCALL, SENKA_HYPERCALL(0xe0, 1), 0),
	FORM(call_hypervisor, HYPERCALL, SENKA_HYPERCALL(0xe0, 3), 0),
	FORM(call_hypervisor, HYPERCALL, SENKA_HYPERCALL(0xe0, 7), 0),
};
const unsigned exit_form_count = COUNT(exit_forms);

static const unsigned argument_registers[] = {RBX, RCX, RDX, RSI};

static unsigned argument_count(const struct exit_form *form)
{
	unsigned count = form->reason == SVA_EXIT_HYPERCALL ? SENKA_HYPERCALL_ARGUMENTS(form->address) : 0;

	return count < COUNT(argument_registers) ? count : COUNT(argument_registers);
}

static uint64_t low_bytes(uint64_t value, uint32_t size)
{
	return value & (BIT(8 * size) - 1);
}

static void set_low_bytes(uint64_t *word, uint32_t size, uint64_t value)
{
	*word ^= low_bytes(*word ^ value, size);
}

struct registers registers_before(const struct exit_form *form, uint32_t salt)
{
	enum {
		ARITHMETIC_FLAGS = 0x8d5
	};
	struct registers registers;

	for (unsigned i = 0; i < REGISTER_COUNT; i++)
		registers.of[i] = canary_with((0x11223344 + i * 0x01010101) ^ (salt & UINT16_MAX));
	registers.of[FLAGS] = salt & ARITHMETIC_FLAGS;
	/* These are handed over whole, so they are no secret. */
	for (unsigned i = 0; i < argument_count(form); i++)
		registers.of[argument_registers[i]] ^= UINT64_MAX;

	if (form->reason == SVA_EXIT_HYPERCALL)
		set_low_bytes(&registers.of[RAX], 4, form->address);
	else if (form->reason == SVA_EXIT_PORT_READ || form->reason == SVA_EXIT_PORT_WRITE)
		set_low_bytes(&registers.of[RDX], 2, form->address);
	else if (form->reason == SVA_EXIT_MSR_READ || form->reason == SVA_EXIT_MSR_WRITE)
		set_low_bytes(&registers.of[RCX], 4, form->address);
	else
		registers.of[RDI] = form->address;
	return registers;
}

struct registers registers_after(const struct exit_form *form, struct registers before, uint64_t reply)
{
	if (form->reason == SVA_EXIT_HYPERCALL) {
		before.of[RAX] = reply;
	} else if (form->reason == SVA_EXIT_MSR_READ) {
		before.of[RAX] = (uint32_t)reply;
		before.of[RDX] = reply >> 32;
	} else if (form->reason == SVA_EXIT_PORT_READ || form->reason == SVA_EXIT_MMIO_READ) {
		if (form->size == 4)
			before.of[RAX] = 0;
		set_low_bytes(&before.of[RAX], form->size, reply);
	}
	return before;
}

struct sva_exit record_for(const struct exit_form *form, const struct registers *before)
{
	struct sva_exit record;

	memset(&record, UNTOUCHED_BYTE, sizeof(record));
	record.address = form->address;
	if (form->size)
		record.size = form->size;
	if (form->reason == SVA_EXIT_PORT_WRITE || form->reason == SVA_EXIT_MMIO_WRITE)
		record.value = low_bytes(before->of[RAX], form->size);
	if (form->reason == SVA_EXIT_MSR_WRITE)
		record.value = before->of[RDX] << 32 | (uint32_t)before->of[RAX];
	for (unsigned i = 0; i < argument_count(form); i++)
		record.args[i] = before->of[argument_registers[i]];
	return record;
}
