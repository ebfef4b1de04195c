/* Each piece of a report fits the serial line's outbox, with the longest name and the widest numbers. */
#include "guests.h"

UNWIND(name_domain, 0, 33);
UNWIND(trusts_another, 0, 4);
UNWIND(start_security, 0, 3);
UNWIND(start_security, 1, 3);

#include "control/serial.h"

enum {
	WIDEST_ARGUMENT = 20, /* the digits of 2^64; the words that are printed are shorter */
	TAG_SIZE = sizeof("reply ") + WIDEST_ARGUMENT,
};

static uint32_t sent;

/* At most the format and its arguments at their widest; but the one format for a character gives six bytes. */
#define SEVENTH(a, b, c, d, e, f, g, ...) g
#define ARGUMENTS(...)                    SEVENTH(__VA_ARGS__ __VA_OPT__(, ) 6, 5, 4, 3, 2, 1, 0, )
#define serial_print(channel, format, ...)    \
	((void)(0 __VA_OPT__(, __VA_ARGS__)), \
	 sent += (format)[0] == '\\' ? 6 : sizeof(format) + ARGUMENTS(__VA_ARGS__) * WIDEST_ARGUMENT)

#include "control/report.c"

struct wall_clock wall_clock;
struct sva_iommu sva_iommu;

void serial_send(uint8_t, uint8_t value)
{
	check(value >= ' ', "no name ends a line or changes the channel");
	sent++;
}

uint32_t sva_alert_repeat(uint32_t)
{
	return any_below(3);
}

struct memory_totals memory_totals(void)
{
	return any(struct memory_totals);
}

uint32_t memory_units_wanted(uint32_t)
{
	return any(uint32_t);
}

uint32_t memory_units_held(uint32_t)
{
	return any(uint32_t);
}

uint64_t sched_cpu_ticks(const struct thread *thread)
{
	return thread->usage;
}

PROOF(reports)
{
	havoc(sva_system);
	any_guests();
	sva_system.cpu_count = 2;
	sva_system.domains[1].name[SVA_NAME_SIZE - 1] = 0;
	if (either())
		report_start(any(enum verb));
	else
		report_domain(any(enum verb), 1);
	check(TAG_SIZE + SVA_POLICY_NAMES_SIZE + sent <= SERIAL_PIECE_SIZE, "the piece fits");
}
