#include "acpi.h"
#include "guest.h"

enum {
	MADT_FIRST_ENTRY = 44,
	MADT_LOCAL_APIC = 0,
	MADT_ENABLED = BIT(0),

	INIT_DELAY_US = 10,
	SIPI_DELAY_US = 200,
	START_TIMEOUT_US = 1000000,
};

struct madt_local_apic {
	uint8_t type, length, processor, apic_id, flags;
};

extern struct cpu *volatile starting_cpu;
extern const char trampoline[], trampoline_end[];

struct cpu cpus[MAX_CPUS];

unsigned cpu_count(void)
{
	static unsigned count;

	if (count)
		return count;

	const struct acpi_table *madt = acpi_find("APIC");

	cpus[count++].apic_id = apic_id();
	for (uint32_t offset = MADT_FIRST_ENTRY; madt && offset < madt->length && count < MAX_CPUS;) {
		const struct madt_local_apic *entry = (const void *)((const char *)madt + offset);

		if (entry->type == MADT_LOCAL_APIC && entry->flags & MADT_ENABLED && entry->apic_id != cpus[0].apic_id)
			cpus[count++].apic_id = entry->apic_id;
		offset += entry->length;
	}
	return count;
}

[[noreturn]] void smp_main(void);

void smp_main(void)
{
	struct cpu *cpu = this_cpu();

	traps_init_cpu();
	apic_init_cpu();
	cpu->state = CPU_RUNNING;
	cpu->function();
	cpu->state = CPU_FINISHED;
	halt_forever();
}

void cpu_start(unsigned index, void (*function)(void))
{
	if (index >= cpu_count())
		fatal("this needs %u CPUs", index + 1);

	struct cpu *cpu = &cpus[index];

	apic_send(cpu->apic_id, APIC_INIT | APIC_ASSERT);
	spin_us(INIT_DELAY_US);
	memcpy((void *)TRAMPOLINE, trampoline, (uintptr_t)trampoline_end - (uintptr_t)trampoline);
	starting_cpu = cpu;
	cpu->function = function;
	cpu->state = CPU_STARTING;
	for (unsigned attempt = 0; attempt < 2; attempt++) {
		apic_send(cpu->apic_id, APIC_STARTUP | APIC_ASSERT | TRAMPOLINE / PAGE_SIZE);
		if (SPIN_UNTIL(cpu->state != CPU_STARTING, attempt ? START_TIMEOUT_US : SIPI_DELAY_US))
			return;
	}
	fatal("CPU %u did not start", index);
}

void cpu_join(unsigned index)
{
	while (cpus[index].state != CPU_FINISHED)
		pause();
}

void on_all_cpus(void (*function)(void))
{
	for (unsigned index = 1; index < cpu_count(); index++)
		cpu_start(index, function);
	function();
	for (unsigned index = 1; index < cpu_count(); index++)
		cpu_join(index);
}
