#include "control/report.h"

#include "control/serial.h"
#include "devices/wall_clock.h"
#include "domain.h"
#include "memory.h"
#include "swap/swap.h"
#include "virtio/link/traffic.h"

/* The width of uint64_t is `long` here, but stb_sprintf reads 64 bits for certain only with `ll`. */
typedef unsigned long long wide_t;

struct traffic traffic[SVA_MAX_DOMAINS][TRAFFIC_KINDS];
struct swap_counters swap_counters[SVA_MAX_DOMAINS];

static void name_domain(uint32_t domain)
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

static const char *truth(bool value)
{
	return value ? "true" : "false";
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
		if (domain->hold == HOLD_IMPORTING)
			return "starting";
		return domain->paused & (PAUSE_ASKED | PAUSE_SUSPEND) ? "paused" : "running";
	}
}

static const char *hold_as_json(const struct domain *domain)
{
	enum hold hold = domain->ending ? HOLD_NONE : domain->hold;

	if (hold == HOLD_EXPORTED)
		return "\"exported\"";
	return hold == HOLD_IMPORTED ? "\"imported\"" : "null";
}

static void list_domain(uint32_t domain)
{
	const struct sva_domain_info *info = &sva_system.domains[domain];

	serial_print(WIRE_CONTROL, ",\"state\":\"%s\",\"vcpus\":%u,\"memory\":%llu,\"weight\":%u,\"inspectable\":%s",
		     state_name(domain), info->vcpus, (wide_t)memory_units_wanted(domain) * SVA_UNIT_SIZE, info->weight,
		     truth(info->inspectable));
	serial_print(WIRE_CONTROL, ",\"held\":%s", hold_as_json(&domains[domain]));
	if (domains[domain].phase == DOMAIN_DOWN)
		serial_print(WIRE_CONTROL, ",\"status\":%u", domain_status(domain));
	else
		serial_print(WIRE_CONTROL, ",\"status\":null");
}

static void describe_slot(uint32_t id)
{
	const struct sva_domain_info *info = &sva_system.domains[id];
	const struct domain *domain = &domains[id];

	serial_print(WIRE_CONTROL, ",\"spare\":%s,\"down\":%s,\"vcpus\":%u,\"memory\":%llu,\"devices\":%u,",
		     truth(domain->slot.spare), truth(domain->phase == DOMAIN_DOWN), domain->slot.vcpus,
		     (wide_t)domain->slot.units * SVA_UNIT_SIZE, domain->slot.devices);
	serial_print(WIRE_CONTROL, "\"resident\":%llu,", (wide_t)info->resident_units * SVA_UNIT_SIZE);
	serial_print(WIRE_CONTROL, "\"inspectable\":%s,\"small_pages\":%s,\"overcommit\":%s", truth(info->inspectable),
		     truth(info->small_pages), truth(info->overcommit));
}

static void start_slots(void)
{
	struct memory_totals totals = memory_totals();

	serial_print(WIRE_CONTROL, "\"unpromised\":%llu,", (wide_t)(totals.usable - totals.reserved) * SVA_UNIT_SIZE);
}

static void start_stats(void)
{
	struct memory_totals totals = memory_totals();

	serial_print(WIRE_CONTROL,
		     "\"tsc_hz\":%llu,\"uptime_ticks\":%llu,\"cpus\":%u,\"free_units\":%u,\"reserved_units\":%u,"
		     "\"own_bytes\":%llu,",
		     (wide_t)sva_system.tsc_hz, (wide_t)(clock_now() - wall_clock.read_at), sva_system.cpu_count,
		     totals.free, totals.reserved, (wide_t)sva_system.own_bytes);
}

static void count_traffic(const char *name, const struct traffic *counts)
{
	if (!counts->used)
		return;
	serial_print(WIRE_CONTROL, ",\"%s\":{\"sent\":%llu,\"received\":%llu,\"spoofed\":%llu,\"malformed\":%llu,",
		     name, (wide_t)counts->sent, (wide_t)counts->received, (wide_t)counts->spoofed,
		     (wide_t)counts->malformed);
	serial_print(WIRE_CONTROL, "\"unreachable\":%llu,\"congested\":%llu,\"undelivered\":%llu}",
		     (wide_t)counts->unreachable, (wide_t)counts->congested, (wide_t)counts->undelivered);
}

static void count_domain(uint32_t domain)
{
	const struct sva_domain_info *info = &sva_system.domains[domain];
	const struct swap_counters *swap = &swap_counters[domain];
	wide_t ticks = 0;
	wide_t switches = 0;
	wide_t exits = 0;

	for (uint32_t id = info->thread; id <= info->thread + info->vcpus; id++) {
		ticks += sched_cpu_ticks(&threads[id]);
		switches += threads[id].switches;
		exits += threads[id].exits;
	}
	serial_print(WIRE_CONTROL,
		     ",\"cpu_ticks\":%llu,\"bound_units\":%u,\"launches\":%u,\"switches\":%llu,\"exits\":%llu", ticks,
		     memory_units_held(domain), (uint32_t)domains[domain].launches, switches, exits);
	if (info->resident_units)
		serial_print(WIRE_CONTROL, ",\"swap\":{\"written\":%llu,\"read\":%llu,\"failures\":%llu}",
			     (wide_t)swap->written, (wide_t)swap->read, (wide_t)swap->failures);
	count_traffic("net", &traffic[domain][TRAFFIC_NET]);
	count_traffic("vsock", &traffic[domain][TRAFFIC_VSOCK]);
}

static const char *defence_state(bool needed, bool offered, const char *otherwise)
{
	if (!needed)
		return "not-needed";
	return offered ? "in-force" : otherwise;
}

static void start_security(void)
{
	const struct sva_defences *defences = &sva_system.defences;
	bool has_siblings = false;

	for (uint32_t index = 0; index < sva_alert_repeat(index); index++)
		continue;
	serial_print(WIRE_CONTROL, "\"policies\":\"%s\",", sva_system.policies);
	for (uint32_t cpu = 0; cpu < sva_system.cpu_count; cpu++)
		has_siblings |= sva_system.first_sibling[cpu] != cpu;
	serial_print(WIRE_CONTROL,
		     "\"hardened\":%s,\"defences\":{\"branch_barrier\":\"%s\",\"l1d_flush\":\"%s\","
		     "\"buffer_clear\":\"%s\",\"small_code_pages\":\"%s\",\"core_scheduling\":\"%s\",",
		     truth(defences->hardened), defence_state(true, defences->ibpb, "unavailable"),
		     defence_state(defences->l1tf, defences->flush_cmd, "in-software"),
		     defence_state(defences->mds || defences->md_clear, defences->md_clear, "unavailable"),
		     defence_state(defences->itlb_multihit, true, ""), defence_state(has_siblings, true, ""));
	serial_print(WIRE_CONTROL, "\"dma_remapping\":\"%s\",\"interrupt_remapping\":\"%s\"},",
		     sva_iommu.remaps_dma ? "in-force" : "absent", sva_iommu.remaps_interrupts ? "in-force" : "absent");
}

static bool trusts_another(uint32_t domain)
{
	for (uint32_t other = 1; other < sva_system.domain_count; other++)
		if (other != domain && sva_system.domains[other].insecure_dma)
			return true;
	return false;
}

static void list_guarantees(uint32_t domain)
{
	bool inspectable = sva_system.domains[domain].inspectable;

	serial_print(WIRE_CONTROL, ",\"inspectable\":%s,\"guarantees\":[", truth(inspectable));
	if (sva_system.defences.hardened && !trusts_another(domain))
		serial_print(WIRE_CONTROL, "\"G1\",\"G2\",%s\"G4\",\"G5\"", inspectable ? "" : "\"G3\",");
	serial_send(WIRE_CONTROL, ']');
}

void report_start(enum verb verb)
{
	serial_send(WIRE_CONTROL, '{');
	if (verb == VERB_STATS)
		start_stats();
	else if (verb == VERB_SECURITY)
		start_security();
	else if (verb == VERB_SLOTS)
		start_slots();
	serial_print(WIRE_CONTROL, "\"domains\":[");
}

void report_domain(enum verb verb, uint32_t domain)
{
	name_domain(domain);
	if (verb == VERB_STATS)
		count_domain(domain);
	else if (verb == VERB_SECURITY)
		list_guarantees(domain);
	else if (verb == VERB_SLOTS)
		describe_slot(domain);
	else
		list_domain(domain);
	serial_send(WIRE_CONTROL, '}');
}
