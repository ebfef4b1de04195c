/* Each instruction does to a device register what it does to RAM that holds the same value. */
#include "case.h"

enum {
	ARITHMETIC_FLAGS = 0x8d5
};

struct form {
	const void *code;
	const char *text;
	uint32_t defined_flags;
	uint16_t size;
	uint16_t optional;
};

struct form_state {
	uint64_t registers[6];
	uint64_t flags;
};

struct device_register {
	uint64_t address;
	unsigned size;     /* the only one allowed, or 0 for any */
	uint64_t writable; /* bits */
	uint64_t fixed;    /* what the others read as */
};

extern const struct form forms[], forms_end[];

void form_run(const void *code, uint64_t address, struct form_state *state);

static const uint64_t operands[] = {0, 1, 0x7fffffff7fff7f7f, 0x8000000080008080, 0x0123456789abcdef, ~0ULL};

static void compare(const struct form *form, const struct device_register *device, unsigned first, unsigned second)
{
	static struct form_state on_ram, on_device;
	static volatile uint64_t ram;
	volatile uint32_t *word = (volatile uint32_t *)device->address;

	for (unsigned i = 0; i < COUNT(on_ram.registers); i++)
		on_ram.registers[i] = operands[second];
	on_ram.flags = (first + second) % 2 ? ARITHMETIC_FLAGS : 0;
	on_device = on_ram;
	ram = (operands[first] & device->writable) | device->fixed;
	*word = ram;

	form_run(form->code, (uint64_t)&ram, &on_ram);

	int vector = ATTEMPT(form_run(form->code, device->address, &on_device));

	if (form->optional && vector == EXCEPTION_UD)
		return;
	CHECK_EQUAL(vector, NO_EXCEPTION, "%s", form->text);
	if (vector != NO_EXCEPTION)
		return;
	for (unsigned i = 0; i < COUNT(on_ram.registers); i++)
		CHECK_EQUAL(on_device.registers[i], on_ram.registers[i], "%s", form->text);
	CHECK_EQUAL(on_device.flags & form->defined_flags, on_ram.flags & form->defined_flags, "%s", form->text);
	CHECK_EQUAL(*word & (device->writable | device->fixed), (uint32_t)((ram & device->writable) | device->fixed),
		    "%s", form->text);
}

static void compare_all(const struct device_register *device)
{
	for (const struct form *form = forms; form < forms_end; form++) {
		if (device->size && form->size != device->size)
			continue;
		for (unsigned first = 0; first < (device->writable ? COUNT(operands) : 2); first++) {
			for (unsigned second = 0; second < COUNT(operands); second++)
				compare(form, device, first, second);
		}
	}
}

CASE(mmio, unassigned)
{
	compare_all(&(struct device_register){UNASSIGNED_MMIO, .fixed = ~0ULL});
}

CASE(mmio, ioapic_destination)
{
	*IOAPIC_SELECT = IOAPIC_ENTRIES + 1;
	compare_all(&(struct device_register){(uint64_t)IOAPIC_WINDOW, 4, .writable = 0xff000000});
	*IOAPIC_WINDOW = 0;
}

/* The one register in the machine whose 32 bits are all free. */
CASE(mmio, xapic_initial_count)
{
	if (apic_is_x2)
		fatal("this needs apic=xapic");
	apic_write(APIC_LVT_TIMER, APIC_MASKED);
	compare_all(&(struct device_register){XAPIC_ADDRESS + APIC_INITIAL_COUNT * 16, 4, .writable = 0xffffffff});
	apic_write(APIC_INITIAL_COUNT, 0);
}

CASE(mmio, absolute_address)
{
	uint64_t value = IOAPIC_VERSION;

	asm volatile("movabs %%eax, 0xfec00000; movabs 0xfec00010, %%eax" : "+a"(value) : : "memory");
	CHECK_EQUAL(value, ioapic_read(IOAPIC_VERSION));
	CHECK_EQUAL(value >> 16, 23);
}

static volatile uint32_t seen_in_ring3;

static void read_unassigned(void)
{
	seen_in_ring3 = *(volatile uint32_t *)UNASSIGNED_MMIO;
}

CASE(mmio, from_ring3)
{
	CHECK_EQUAL(attempt_in_ring3(read_unassigned), NO_EXCEPTION);
	CHECK_EQUAL(seen_in_ring3, 0xffffffff);
}

CASE(mmio, holes_read_as_ones)
{
	struct range spare = spare_ram();
	const uint64_t addresses[] = {spare.base + spare.size + LARGE_PAGE_SIZE, 2 * GIB, 0xfed10000, 100 * GIB};

	map_high_address(100 * GIB);
	for (unsigned i = 0; i < COUNT(addresses); i++) {
		*(volatile uint64_t *)addresses[i] = 0;
		CHECK_EQUAL(*(volatile uint64_t *)addresses[i], ~0ULL, "at %#lx", addresses[i]);
	}
}
