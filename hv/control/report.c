#include "control/report.h"

#include "control/serial.h"
#include "devices/wall_clock.h"
#include "domain.h"
#include "memory.h"

/* The width of uint64_t is `long` here, but stb_sprintf reads 64 bits for certain only with `ll`. */
typedef unsigned long long wide_t;

static void start_entry(uint32_t domain)
{
	serial_print(WIRE_CONTROL, "{\"id\":%u,\"name\":\"", domain);
	for (const char *next = sva_system.domains[domain].name; *next; next++) {
		uint8_t character = (uint8_t)*next;

		if (character < ' ' || character == '"' || character == '\\')
			serial_print(WIRE_CONTROL, "\\u%04x", character);
		else
			serial_send(WIRE_CONTROL, character);
	}
	serial_send(WIRE_CONTROL, '"');
}

static const char *state_name(uint32_t id)
{
	const struct domain *domain = &domains[id];
	enum end_reason reason = domain_end_reason(id);

	switch (domain->phase) {
	case DOMAIN_DOWN:
		return reason == END_STOPPED ? "stopped" : "ended";
	case DOMAIN_STARTING:
		return "starting";
	default:
		if (reason != END_NONE)
			return reason == END_REBOOT ? "rebooting" : "stopping";
		return domain->paused ? "paused" : "running";
	}
}

void report_list_start(void)
{
	serial_print(WIRE_CONTROL, "{\"domains\":[");
}

void report_list_entry(uint32_t domain)
{
	const struct sva_domain_info *info = &sva_system.domains[domain];

	start_entry(domain);
	serial_print(WIRE_CONTROL, ",\"state\":\"%s\",\"vcpus\":%u,\"memory\":%llu,\"weight\":%u,\"inspectable\":%s",
		     state_name(domain), info->vcpus, (wide_t)memory_units_wanted(domain) * SVA_UNIT_SIZE, info->weight,
		     info->inspectable ? "true" : "false");
	if (domains[domain].phase == DOMAIN_DOWN)
		serial_print(WIRE_CONTROL, ",\"status\":%u}", domain_status(domain));
	else
		serial_print(WIRE_CONTROL, ",\"status\":null}");
}

void report_stats_start(void)
{
	struct memory_totals totals = memory_totals();

	serial_print(WIRE_CONTROL,
		     "{\"tsc_hz\":%llu,\"uptime_ticks\":%llu,\"cpus\":%u,\"free_units\":%u,\"reserved_units\":%u,"
		     "\"own_bytes\":%llu,\"domains\":[",
		     (wide_t)sva_system.tsc_hz, (wide_t)(clock_now() - wall_clock.read_at), sva_system.cpu_count,
		     totals.free, totals.reserved, (wide_t)sva_system.own_bytes);
}

void report_stats_entry(uint32_t domain)
{
	const struct sva_domain_info *info = &sva_system.domains[domain];
	wide_t ticks = 0;
	wide_t switches = 0;
	wide_t exits = 0;

	for (uint32_t id = info->thread; id <= info->thread + info->vcpus; id++) {
		ticks += sched_cpu_ticks(&threads[id]);
		switches += threads[id].switches;
		exits += threads[id].exits;
	}
	start_entry(domain);
	serial_print(WIRE_CONTROL,
		     ",\"cpu_ticks\":%llu,\"bound_units\":%u,\"launches\":%u,\"switches\":%llu,\"exits\":%llu}", ticks,
		     memory_units_held(domain), (uint32_t)domains[domain].launches, switches, exits);
}
