/* The PIT, the RTC, the ACPI timer and the arithmetic under them. */
#include "base/clock.h"
#include "check.h"
#include "devices/acpi_pm.h"
#include "devices/calendar.h"
#include "devices/pit.h"
#include "devices/rtc.h"

#include <time.h>

TEST(clock_conversions_are_exact_for_a_century)
{
	sva_system.tsc_hz = 2893437001;
	for (int count = 0; count < 100000; count++) {
		uint64_t time = random_below(sva_system.tsc_hz * SECONDS_PER_DAY * 36500);
		uint64_t ticks = clock_to_crystal(time, ACPI_PM_HZ);
		uint64_t first = clock_from_crystal(ticks, ACPI_PM_HZ);

		CHECK_EQUAL(ticks, (uint64_t)((unsigned __int128)time * ACPI_PM_HZ / sva_system.tsc_hz));
		CHECK_EQUAL(clock_to_crystal(first, ACPI_PM_HZ), ticks);
		CHECK_EQUAL(clock_to_crystal(first - 1, ACPI_PM_HZ), ticks - 1);
	}
}

TEST(calendar_agrees_with_the_c_library)
{
	uint64_t epoch = calendar_to_seconds(&(struct date){.year = 1970, .month = 1, .day = 1});

	for (uint64_t day = 0; day < 10000 * 365; day += 1 + random_below(8)) {
		uint64_t seconds = day * SECONDS_PER_DAY + random_below(SECONDS_PER_DAY);
		struct date date = calendar_from_seconds(seconds);
		struct tm expected;

		CHECK(gmtime_r(&(time_t){(time_t)(seconds - epoch)}, &expected));
		CHECK_EQUAL(date.year, expected.tm_year + 1900);
		CHECK_EQUAL(date.month * 100 + date.day, (expected.tm_mon + 1) * 100 + expected.tm_mday);
		CHECK_EQUAL(calendar_weekday(seconds), expected.tm_wday + 1);
		CHECK_EQUAL(calendar_to_seconds(&date), seconds);
	}
}

static struct pit pit;

static void program_pit(uint8_t control, uint16_t count, uint64_t now)
{
	if (control)
		pit_write(&pit, PIT_PORT + 3, control, now);
	pit_write(&pit, PIT_PORT + (control >> 6), (uint8_t)count, now);
	pit_write(&pit, PIT_PORT + (control >> 6), count >> 8, now);
}

static uint32_t pit_count(int counter, uint64_t now)
{
	uint8_t low = pit_read(&pit, PIT_PORT + counter, now);

	return low | pit_read(&pit, PIT_PORT + counter, now) << 8;
}

TEST(pit_rate_generator_takes_a_new_count_after_the_period)
{
	pit_reset(&pit);
	program_pit(0x34, 100, 1000);
	CHECK(!pit_take_edge(&pit, 1099) && pit_take_edge(&pit, 1100));
	CHECK(pit_take_edge(&pit, 1530) && !pit_take_edge(&pit, 1530));
	program_pit(0, 1000, 1530);
	CHECK_EQUAL(pit_count(0, 1540), 60);
	CHECK(pit_take_edge(&pit, 1600));
	CHECK_EQUAL(pit.next_edge, 2600);
}

TEST(pit_one_shots_fire_once)
{
	pit_reset(&pit);
	program_pit(0x30, 0, 0);
	CHECK_EQUAL(pit.next_edge, 0x10000);
	program_pit(0x38, 10, 5);
	CHECK(!pit_take_edge(&pit, 15) && pit_take_edge(&pit, 16));
	CHECK_EQUAL(pit.next_edge, NEVER);
	CHECK_EQUAL(pit_count(0, 17), 0xfffe);
}

TEST(pit_gate_holds_counter_2)
{
	pit_reset(&pit);
	program_pit(0xb1, 0x1000, 0); /* in BCD */
	pit_write(&pit, PIT_SYSTEM_PORT, 1, 500);
	pit_write(&pit, PIT_SYSTEM_PORT, 0, 600);
	CHECK_EQUAL(pit_count(2, 5000), 0x0900);
	pit_write(&pit, PIT_SYSTEM_PORT, 1, 5000);
	CHECK_EQUAL(pit_read(&pit, PIT_SYSTEM_PORT, 5899) & 0x21, 0x01);
	CHECK_EQUAL(pit_read(&pit, PIT_SYSTEM_PORT, 5900) & 0x21, 0x21);
}

TEST(pit_latches_a_square_wave)
{
	pit_reset(&pit);
	program_pit(0x36, 1000, 0);
	pit_write(&pit, PIT_PORT + 3, 0xc2, 600);
	pit_write(&pit, PIT_PORT + 3, 0x00, 700);
	CHECK_EQUAL(pit_read(&pit, PIT_PORT, 1100), 0x36);
	CHECK_EQUAL(pit_count(0, 1100), 800);
	CHECK_EQUAL(pit_count(0, 1200), 600);
}

static struct rtc rtc;

static uint8_t rtc_at(uint8_t index, uint64_t now)
{
	rtc_advance(&rtc, now);
	rtc_write(&rtc, RTC_PORT, index);
	return rtc_read(&rtc, RTC_PORT + 1);
}

static void set_rtc(uint8_t index, uint8_t value)
{
	rtc_write(&rtc, RTC_PORT, index);
	rtc_write(&rtc, RTC_PORT + 1, value);
}

TEST(rtc_can_be_set_and_rolls_over)
{
	static const uint8_t time[] = {59, 0, 59, 0, 0x80 | 11, 0, 7, 31, 12, 99};

	rtc_init(&rtc, 0, 0);
	set_rtc(RTC_B, RTC_B_SET | RTC_B_BINARY);
	set_rtc(RTC_A, 0x70);
	for (int index = 0; index <= RTC_YEAR; index++)
		set_rtc(index, time[index]);
	set_rtc(RTC_CENTURY, 20);
	CHECK_EQUAL(rtc_at(RTC_SECONDS, 100000), 59);
	set_rtc(RTC_B, RTC_B_BINARY);
	set_rtc(RTC_A, 0x20);

	uint64_t update = 100000 + RTC_HZ / 2;

	CHECK_EQUAL(rtc_at(RTC_A, update - 9), 0x20);
	CHECK_EQUAL(rtc_at(RTC_A, update - 8), 0x20 | RTC_A_UPDATING);
	CHECK_EQUAL(rtc_at(RTC_HOURS, update), 12);
	CHECK_EQUAL(rtc_at(RTC_CENTURY, update) * 100 + rtc_at(RTC_YEAR, update), 2100);
	CHECK_EQUAL(rtc_at(RTC_WEEKDAY, update), 1);
}

TEST(rtc_interrupts)
{
	rtc_init(&rtc, 0, 0);
	CHECK_EQUAL(rtc_due(&rtc), NEVER);
	set_rtc(RTC_B, RTC_B_24_HOURS | RTC_PERIODIC);
	CHECK_EQUAL(rtc_due(&rtc), RTC_HZ / 1024);
	rtc_advance(&rtc, RTC_HZ);
	CHECK(rtc_irq(&rtc) && rtc_due(&rtc) == NEVER);
	CHECK_EQUAL(rtc_at(RTC_C, RTC_HZ), 0x80 | RTC_PERIODIC | RTC_UPDATE);
	CHECK(!rtc_irq(&rtc));
}

TEST(rtc_one_long_step_finds_the_same_alarms_as_many_short_ones)
{
	for (int round = 0; round < 60; round++) {
		uint64_t seconds = random_below(random_below(4) ? 4000 : 90000);

		rtc_init(&rtc, random_below(1000000), 0);
		set_rtc(RTC_SECONDS_ALARM, random_below(3) ? random_below(0x5a) : 0xff);
		set_rtc(RTC_MINUTES_ALARM, random_below(3) ? random_below(0x5a) : 0xff);
		set_rtc(RTC_HOURS_ALARM, random_below(2) ? random_below(0x24) : 0xff);

		struct rtc stepped = rtc;

		for (uint64_t second = 1; second <= seconds; second++)
			rtc_advance(&stepped, second * RTC_HZ);
		rtc_advance(&rtc, seconds * RTC_HZ);
		for (int index = 0; index < RTC_SIZE; index++)
			CHECK_EQUAL(rtc.bytes[index], stepped.bytes[index]);
	}
}

TEST(acpi_pm_timer_carry_and_sleep)
{
	struct acpi_pm pm = {};

	CHECK_EQUAL(acpi_pm_sci_at(&pm), NEVER);
	CHECK(!acpi_pm_write(&pm, 0x602, 0x21, 0));
	CHECK_EQUAL(acpi_pm_read(&pm, 0x602, 0), 0x21);
	CHECK_EQUAL(acpi_pm_sci_at(&pm), 1U << 31);
	CHECK_EQUAL(acpi_pm_read(&pm, 0x600, 1U << 31), 1);
	CHECK(!acpi_pm_write(&pm, 0x600, 1, 1U << 31));
	CHECK_EQUAL(acpi_pm_sci_at(&pm), 1ULL << 32);
	CHECK(!acpi_pm_write(&pm, 0x605, 5 << 2, 0) && !acpi_pm_write(&pm, 0x605, 0x20 | 3 << 2, 0));
	CHECK(acpi_pm_write(&pm, 0x605, 0x20 | 5 << 2, 0));
}
