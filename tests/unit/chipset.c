/* The shared devices' wiring and timers, as a guest sees them in the simulation. */
#include "check.h"
#include "devices/acpi_pm.h"
#include "devices/apic_message.h"
#include "devices/pit.h"
#include "devices/rtc.h"
#include "sim/sim.h"

static void start_pit(uint16_t count)
{
	guest_out(PIT_PORT + 3, 0x34);
	guest_out(PIT_PORT, (uint8_t)count);
	guest_out(PIT_PORT, count >> 8);
}

static void tick_through_pic(uint32_t vcpu)
{
	if (vcpu == 1) {
		guest_work(100 * US); /* until vCPU 0 has masked the firmware's tick */
		guest_out(0x20, 0x11);
		for (const char *next = "\x30\x04\x01\xfe"; *next; next++)
			guest_out(0x21, (uint8_t)*next);
		start_pit(PIT_HZ / 1000);
		return;
	}
	for (int round = 0; round < 2; round++) {
		uint64_t start = sim_now;

		for (int count = 0; count < 100; count++) {
			CHECK_EQUAL(guest_await_interrupt(), 0x30);
			guest_out(0x20, 0x20);
		}
		CHECK_BETWEEN(sim_now - start, round ? 9900 * US : 99 * MS, round ? 11 * MS : 101 * MS);
		start_pit(2); /* far too fast */
	}
}

TEST(chipset_pit_ticks_through_the_virtual_wire_at_a_bounded_rate)
{
	sim_run_program(tick_through_pic, 2);
}

static uint32_t firmware_ticks;

static void count_firmware_ticks([[maybe_unused]] uint32_t vcpu)
{
	while (firmware_ticks < 4) {
		CHECK_EQUAL(guest_await_interrupt(), 8);
		guest_out(0x20, 0x20);
		if (++firmware_ticks == 3) {
			guest_out(0x21, 0xff);
			guest_work(SECOND);
			guest_out(0x21, 0xfe);
		}
	}
}

TEST(chipset_firmware_tick_runs_and_costs_nothing_while_masked)
{
	sim_add_domain((struct sim_domain){.program = count_firmware_ticks, .keeps_firmware_tick = true});
	sim_boot((struct sim_machine){});
	sim_run(300 * MS);
	CHECK_EQUAL(firmware_ticks, 3);
	sim_counters = (struct sim_counters){};
	sim_run(700 * MS);
	CHECK_EQUAL(sim_counters.timer_events, 0);
	sim_run(300 * MS);
	CHECK_EQUAL(firmware_ticks, 4);
}

static uint32_t ioapic_register(uint32_t index)
{
	guest_exit(SVA_EXIT_MMIO_WRITE, 0xfec00000, index, 4);
	return (uint32_t)guest_exit(SVA_EXIT_MMIO_READ, 0xfec00010, 0, 4);
}

static void set_ioapic_register(uint32_t index, uint32_t value)
{
	ioapic_register(index);
	guest_exit(SVA_EXIT_MMIO_WRITE, 0xfec00010, value, 4);
}

static uint8_t read_cmos(uint8_t index)
{
	guest_out(RTC_PORT, index);
	return guest_in(RTC_PORT + 1);
}

static bool level_done;

/* vCPU 0 runs the RTC, so the interrupt crosses to vCPU 1 by its mailbox. */
static void take_level_interrupts(uint32_t vcpu)
{
	while (vcpu == 0 && !level_done)
		guest_work(MS);
	if (vcpu == 0)
		return;
	guest_start_apic();
	set_ioapic_register(0x21, 1 << 24);
	set_ioapic_register(0x20, APIC_LEVEL_TRIGGERED | 0x58);
	read_cmos(RTC_C);
	read_cmos(RTC_B);
	guest_out(RTC_PORT + 1, RTC_B_24_HOURS | RTC_PERIODIC);
	for (int count = 0; count < 3; count++) {
		guest_work(2 * MS);
		CHECK_EQUAL(guest_take_interrupt(), 0x58);
		CHECK(ioapic_register(0x20) & APIC_REMOTE_IRR);
		guest_eoi(0x58);
		CHECK_EQUAL(guest_take_interrupt(), 0x58); /* the line is still high */
		CHECK_EQUAL(read_cmos(RTC_C), 0x80 | RTC_PERIODIC);
		guest_eoi(0x58);
	}
	level_done = true;
}

TEST(chipset_level_interrupt_reaches_a_running_vcpu)
{
	sim_run_program(take_level_interrupts, 2);
}

static void read_clocks([[maybe_unused]] uint32_t vcpu)
{
	uint32_t start = (uint32_t)guest_exit(SVA_EXIT_PORT_READ, ACPI_PM_TIMER_PORT, 0, 4);

	CHECK_EQUAL(read_cmos(RTC_HOURS), 0x23);
	guest_start_apic();
	guest_sleep_until(sim_now + 3 * SECOND);
	CHECK_BETWEEN((uint32_t)guest_exit(SVA_EXIT_PORT_READ, ACPI_PM_TIMER_PORT, 0, 4) - start, 3 * ACPI_PM_HZ,
		      3 * ACPI_PM_HZ + 200);
	CHECK_EQUAL(read_cmos(RTC_CENTURY) << 8 | read_cmos(RTC_YEAR), 0x2028);
	CHECK_EQUAL(read_cmos(RTC_MONTH) << 8 | read_cmos(RTC_DAY), 0x0229);
	CHECK_EQUAL(read_cmos(RTC_HOURS) << 8 | read_cmos(RTC_SECONDS), 0x0001);
	CHECK_EQUAL(read_cmos(RTC_WEEKDAY), 3);
}

TEST(chipset_clocks_follow_the_host)
{
	sim_run_program(read_clocks, 1);
}

static void read_nothing([[maybe_unused]] uint32_t vcpu)
{
	CHECK_EQUAL(guest_exit(SVA_EXIT_PORT_READ, 0xcfc, 0, 4), UINT32_MAX);
	CHECK_EQUAL(guest_exit(SVA_EXIT_PORT_READ, 0xffff, 0, 2), UINT16_MAX);
	CHECK_EQUAL(guest_exit(SVA_EXIT_MMIO_READ, 0x1fec00000, 0, 8), UINT64_MAX);
}

TEST(chipset_unassigned_addresses_read_as_ones)
{
	sim_run_program(read_nothing, 1);
}

static uint32_t busy_vcpus = 2;

static void poke_at_random(uint32_t vcpu)
{
	static const uint16_t ports[] = {0x20, 0x40, 0x61, 0x70, 0xa0, 0x3f8, 0x3fc, 0x4d0, 0x600, 0x608};

	for (int count = 0; count < 15000; count++) {
		uint16_t port = ports[random_below(10)] + random_below(4);
		uint32_t value = random_below(BIT(1 + random_below(32)));
		bool write = random_below(2);

		if (port != 0x63 && port != 0x64)
			guest_exit(write ? SVA_EXIT_PORT_WRITE : SVA_EXIT_PORT_READ, port, value, 1 + random_below(2));
		guest_exit(write ? SVA_EXIT_MMIO_WRITE : SVA_EXIT_MMIO_READ, 0xfec00000 + 16 * random_below(5), value,
			   4);
		guest_exit(write ? SVA_EXIT_XAPIC_WRITE : SVA_EXIT_XAPIC_READ, random_below(64), value, 4);
	}
	busy_vcpus--;
	while (vcpu == 0 && busy_vcpus)
		guest_work(MS);
}

/* The sanitizers and the simulation's own checks are the judges. */
TEST(chipset_survives_random_accesses)
{
	sim_run_program(poke_at_random, 2);
}
