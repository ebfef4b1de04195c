/*
 * The devices that keep time. None of them counts: each works out its state when asked, and says when it must next be
 * asked. So each runs twice here. The `eager` one is asked at every step and the `lazy` one only when the guest looks,
 * and the two must agree, with each other and with the promised times.
 */
#include <string.h>

#include "base/clock.h"
#include "base/util.h"
#include "devices/acpi_pm.h"
#include "devices/calendar.h"
#include "devices/lapic_timer.h"
#include "devices/pit.h"
#include "devices/rtc.h"
#include "input.h"

struct sva_system sva_system = {.tsc_hz = 2400000000};

static bool pit_output(struct pit copy, uint64_t now)
{
	enum {
		READ_BACK_STATUS_0 = 0xe2
	};

	copy.counters[0].status_latched = false;
	pit_write(&copy, PIT_PORT + 3, READ_BACK_STATUS_0, now);
	return pit_read(&copy, PIT_PORT, now) >> 7;
}

/* IRQ 0 must come just when the status byte shows the output rising. */
static bool pit_tick(struct pit *pit, uint64_t now)
{
	bool is_legal = pit->counters[0].count != 1 && pit->counters[0].written != 1; /* in modes 2 and 3, 1 is not */
	bool rises = !pit_output(*pit, now - 1) && pit_output(*pit, now);
	bool edge = pit_take_edge(pit, now);

	assert(edge == rises || !is_legal);
	return edge;
}

static void fuzz_pit(struct input *input, uint64_t now)
{
	static const uint16_t ports[] = {PIT_PORT, PIT_PORT, PIT_PORT + 1, PIT_PORT + 2, PIT_PORT + 3, PIT_SYSTEM_PORT};
	struct pit eager, lazy;
	bool edge = false;

	pit_reset(&eager);
	pit_reset(&lazy);
	while (input->left) {
		uint8_t step = take(input, 1);
		uint16_t port = ports[step / 4 % (sizeof(ports) / sizeof(*ports))];

		if (step % 4 == 0) {
			uint8_t value = take(input, 1);

			assert(pit_take_edge(&lazy, now) == edge);
			edge = false;
			pit_write(&eager, port, value, now);
			pit_write(&lazy, port, value, now);
			assert(eager.next_edge == lazy.next_edge);
		} else if (step % 4 == 1) {
			assert(pit_read(&eager, port, now) == pit_read(&lazy, port, now));
		} else if (step % 4 == 2) {
			now += take_duration(input);
			edge |= pit_take_edge(&eager, now);
			pit_read(&eager, PIT_SYSTEM_PORT, now);
		} else {
			for (uint32_t ticks = step / 32 + 1; ticks; ticks--)
				edge |= pit_tick(&eager, ++now);
		}
		assert(eager.next_edge > now);
	}
}

static void rtc_pass_time(struct rtc *rtc, uint64_t now)
{
	uint64_t due = rtc_due(rtc);
	bool raised = rtc_irq(rtc);

	rtc_advance(rtc, now);
	assert(rtc_due(rtc) > now);
	if (raised || now < due)
		assert(rtc_irq(rtc) == raised);
	else if (!(rtc->bytes[RTC_B] & (RTC_ALARM | RTC_B_SET)))
		assert(rtc_irq(rtc));
}

static void fuzz_rtc(struct input *input, uint64_t now)
{
	struct rtc eager, lazy;

	rtc_init(&eager, calendar_to_seconds(&(struct date){.year = 1970}) + take(input, 4), now);
	lazy = eager;
	while (input->left) {
		uint8_t step = take(input, 1), value = take(input, 1);

		if (step % 4 >= 2) {
			now += take_duration(input);
			rtc_pass_time(&eager, now);
			continue;
		}
		rtc_advance(&lazy, now);
		assert(!memcmp(eager.bytes, lazy.bytes, sizeof(eager.bytes)) && rtc_due(&eager) == rtc_due(&lazy));
		rtc_write(&eager, RTC_PORT, step / 4);
		if (step % 4) {
			rtc_write(&eager, RTC_PORT + 1, value);
		} else if (step / 4 == RTC_C) {
			bool raised = rtc_irq(&eager);

			assert(rtc_read(&eager, RTC_PORT + 1) >> 7 == raised && !rtc_irq(&eager));
		} else {
			rtc_read(&eager, RTC_PORT + 1);
		}
		lazy = eager;
	}
}

static void fuzz_pm_timer(struct input *input, uint64_t now)
{
	enum {
		STATUS = ACPI_PM_PORT,
		ENABLE = ACPI_PM_PORT + 2,
		CONTROL_HIGH = ACPI_PM_PORT + 5,
		SLEEP_FIELDS = 0x3c,
		ENTER_S5 = 0x34
	};
	struct acpi_pm pm = {.cleared_at = now};
	bool carried = false, enabled = false;

	while (input->left) {
		uint16_t port = ACPI_PM_PORT + take(input, 1) % (ACPI_PM_LAST_PORT - ACPI_PM_PORT + 1);
		uint8_t value = take(input, 1);
		uint64_t before = now;

		assert(acpi_pm_write(&pm, port, value, now) ==
		       (port == CONTROL_HIGH && (value & SLEEP_FIELDS) == ENTER_S5));
		carried &= !(port == STATUS && value & 1);
		enabled = port == ENABLE ? value & 1 : enabled;
		now += take_duration(input);
		carried |= before >> 31 != now >> 31;
		assert(acpi_pm_read(&pm, STATUS, now) == carried);
		assert((acpi_pm_sci_at(&pm) <= now) == (carried && enabled));
		for (uint32_t byte = 0; byte < 4; byte++)
			assert(acpi_pm_read(&pm, ACPI_PM_TIMER_PORT + byte, now) == (uint8_t)(now >> 8 * byte));
	}
}

static bool apic_timer_pass_time(struct lapic_timer *timer, uint64_t before, uint64_t now, uint64_t tsc_offset)
{
	uint32_t count = lapic_timer_current_count(timer, before);
	uint64_t deadline = timer->deadline;
	bool fired = lapic_timer_expire(timer, now);
	uint32_t left = lapic_timer_current_count(timer, now);

	assert(lapic_timer_due(timer) > now && left <= timer->initial_count && (fired || left <= count));
	if (timer->mode == TIMER_TSC_DEADLINE)
		assert(fired == (deadline && now + tsc_offset >= deadline) &&
		       timer->deadline == (fired ? 0 : deadline));
	else if (timer->mode == TIMER_PERIODIC)
		assert(!left == !count && (count || !fired));
	else
		assert(fired == (count && !left));
	return fired;
}

static void fuzz_apic_timer(struct input *input, uint64_t now)
{
	uint64_t tsc_offset = take_duration(input) - now;
	struct lapic_timer eager, lazy;
	bool fired = false;

	lapic_timer_reset(&eager);
	lazy = eager;
	while (input->left) {
		uint8_t step = take(input, 1);
		uint64_t before = now;

		now += take_duration(input);
		fired |= apic_timer_pass_time(&eager, before, now, tsc_offset);
		if (step % 8 > 4)
			continue;
		assert(lapic_timer_expire(&lazy, now) == fired);
		assert(lazy.expiry == eager.expiry);
		fired = false;
		if (step % 8 == 0)
			lapic_timer_set_mode(&eager, (enum lapic_timer_mode)(step / 8 % 4));
		else if (step % 8 == 1)
			lapic_timer_set_divide(&eager, step / 8 & 0xb, now);
		else if (step % 8 == 2)
			lapic_timer_set_count(&eager, (uint32_t)take_duration(input), now);
		else if (step % 8 == 3)
			lapic_timer_set_deadline(&eager, now + tsc_offset + take_duration(input), now, tsc_offset);
		else
			lapic_timer_set_deadline(&eager, take(input, 8), now, tsc_offset);
		lazy = eager;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const devices[4])(struct input *, uint64_t) = {fuzz_pit, fuzz_rtc, fuzz_pm_timer,
								     fuzz_apic_timer};
	struct input input = {data, size};
	uint32_t device = take(&input, 1) % 4;

	devices[device](&input, take_duration(&input));
	return 0;
}
