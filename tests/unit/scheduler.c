/* The scheduler, in the simulation. */
#include "check.h"
#include "devices/lapic.h"
#include "sim/sim.h"

#include <senka/hypercall.h>
#include <senka/wire.h>

static uint64_t shares[SVA_MAX_DOMAINS];

/* Boots, lets things settle, then leaves in shares[] the thousandths of one CPU that each domain's work got. */
static void measure_shares(struct sim_machine machine, uint64_t duration)
{
	sim_boot(machine);
	sim_run(100 * MS);
	for (uint32_t domain = 1; domain < sva_system.domain_count; domain++)
		shares[domain] = sim_work_done(domain);
	sim_run(duration);
	for (uint32_t domain = 1; domain < sva_system.domain_count; domain++)
		shares[domain] = (sim_work_done(domain) - shares[domain]) * 1000 / duration;
}

static uint32_t add_worker(uint32_t vcpus, uint32_t weight)
{
	return sim_add_domain((struct sim_domain){.program = guest_work_for_ever, .vcpus = vcpus, .weight = weight});
}

TEST(sched_weights_1_and_3)
{
	add_worker(1, 1);
	add_worker(1, 3);
	measure_shares((struct sim_machine){}, SECOND);
	CHECK_BETWEEN(shares[2] * 1000 / shares[1], 2910, 3090);
	CHECK_BETWEEN(shares[1] + shares[2], 990, 1000);
}

TEST(sched_extreme_weights_starve_nobody)
{
	add_worker(1, 10);
	add_worker(1, 10000);
	measure_shares((struct sim_machine){}, 20 * SECOND);
	CHECK_BETWEEN(sim_work_done(1), 18 * MS, 24 * MS);
}

TEST(sched_more_vcpus_buy_nothing)
{
	add_worker(16, 1);
	add_worker(1, 1);
	measure_shares((struct sim_machine){}, SECOND);
	CHECK_BETWEEN(shares[2], 490, 505);
}

TEST(sched_more_vcpus_buy_nothing_on_two_cpus)
{
	add_worker(6, 1);
	add_worker(1, 1);
	measure_shares((struct sim_machine){.cpus = 2}, SECOND);
	CHECK_BETWEEN(shares[1], 950, 1050);
	CHECK_BETWEEN(shares[2], 950, 1000);
}

TEST(sched_a_weight_is_split_between_cpus)
{
	add_worker(2, 1);
	sim_add_domain((struct sim_domain){.program = guest_work_for_ever, .cpus = 1});
	sim_add_domain((struct sim_domain){.program = guest_work_for_ever, .cpus = 2});
	measure_shares((struct sim_machine){.cpus = 2}, SECOND);
	for (int domain = 1; domain <= 3; domain++)
		CHECK_BETWEEN(shares[domain], 650, 680);
}

enum {
	RELAY_VCPUS = 16
};

/* Only one vCPU is ever awake, and it has always just woken. */
static void relay(uint32_t vcpu)
{
	guest_start_apic();
	if (vcpu == 0)
		guest_sleep_until(sim_now + 50 * MS);
	else
		guest_await_interrupt();
	for (;;) {
		guest_work(300 * US);
		guest_send_ipi((vcpu + 1) % RELAY_VCPUS);
		guest_await_interrupt();
	}
}

TEST(sched_a_relay_of_sleepers_buys_nothing)
{
	sim_add_domain((struct sim_domain){.program = relay, .vcpus = RELAY_VCPUS});
	add_worker(1, 1);
	measure_shares((struct sim_machine){}, SECOND);
	CHECK_BETWEEN(shares[1], 450, 505);
	CHECK_BETWEEN(shares[2], 490, 550);
}

static void flood_deadlines([[maybe_unused]] uint32_t vcpu)
{
	guest_start_apic();
	for (;;)
		guest_sleep_until(sim_now + 5 * US);
}

static void flood_periodic([[maybe_unused]] uint32_t vcpu)
{
	guest_start_apic();
	guest_write_apic(LAPIC_LVT_TIMER, 1 << 17 | GUEST_TIMER_VECTOR);
	guest_write_apic(LAPIC_INITIAL_COUNT, 1);
	for (;;)
		guest_await_interrupt();
}

static void flood_console([[maybe_unused]] uint32_t vcpu)
{
	for (;;) {
		guest_out(0xe9, 'x');
		guest_work(6 * US); /* slow enough never to block */
	}
}

static void check_neighbour_keeps_share(void (*flood)(uint32_t), uint32_t vcpus, uint64_t byte_time)
{
	sim_add_domain((struct sim_domain){.program = flood, .vcpus = vcpus});
	add_worker(1, 1);
	measure_shares((struct sim_machine){.byte_time = byte_time}, 200 * MS);
	CHECK_BETWEEN(shares[2], 485, 1000);
}

TEST(sched_deadline_flood_costs_a_neighbour_nothing)
{
	check_neighbour_keeps_share(flood_deadlines, 32, 0);
}

TEST(sched_periodic_flood_costs_a_neighbour_nothing)
{
	check_neighbour_keeps_share(flood_periodic, 64, 0);
}

TEST(sched_console_flood_on_a_fast_line_costs_a_neighbour_nothing)
{
	check_neighbour_keeps_share(flood_console, 1, 50);
	CHECK(host_received(0x81)->length > 5000);
}

TEST(sched_three_domains_share_two_cpus_evenly)
{
	for (int count = 0; count < 3; count++)
		add_worker(1, 1);
	measure_shares((struct sim_machine){.cpus = 2}, 3 * SECOND);
	for (int domain = 1; domain <= 3; domain++)
		CHECK_BETWEEN(shares[domain], 630, 700);
}

static void do_nothing([[maybe_unused]] uint32_t vcpu)
{
}

TEST(sched_work_moves_to_idle_cpus)
{
	/* At first every fourth domain lives on CPU 0. */
	for (int count = 0; count < 16; count++)
		sim_add_domain((struct sim_domain){.program = count % 4 ? do_nothing : guest_work_for_ever});
	measure_shares((struct sim_machine){.cpus = 4}, 100 * MS);
	for (int domain = 1; domain <= 16; domain += 4)
		CHECK_BETWEEN(shares[domain], 980, 1010);
}

/* The simulation fails any switch to a thread on a CPU that it may not use. */
TEST(sched_pinned_domains_stay_beside_an_idle_cpu)
{
	for (int count = 0; count < 2; count++)
		sim_add_domain((struct sim_domain){.program = guest_work_for_ever, .cpus = 1 << 1 | 1 << 9});
	measure_shares((struct sim_machine){.cpus = 3}, 200 * MS);
	CHECK_BETWEEN(shares[1], 480, 520);
	CHECK_BETWEEN(shares[2], 480, 520);
}

static uint64_t worst_lateness;
static uint32_t wakeups;

static void tick_every_millisecond([[maybe_unused]] uint32_t vcpu)
{
	guest_start_apic();
	guest_sleep_until(sim_now + 50 * MS);
	for (;; wakeups++) {
		uint64_t time = sim_now + MS;

		guest_sleep_until(time);
		if (sim_now - time > worst_lateness)
			worst_lateness = sim_now - time;
		guest_work(20 * US);
	}
}

TEST(sched_a_sleeper_wakes_promptly_among_workers)
{
	sim_add_domain((struct sim_domain){.program = tick_every_millisecond});
	for (int count = 0; count < 4; count++)
		add_worker(2, 1);
	measure_shares((struct sim_machine){}, 300 * MS);
	CHECK(wakeups > 300);
	CHECK_BETWEEN(worst_lateness, 0, 130 * US);
}

enum {
	DEAF_VCPUS = 16
};

static void flood_deaf_vcpus(uint32_t vcpu)
{
	guest_start_apic();
	if (vcpu != 1)
		return;
	for (uint32_t target = 0;; target = (target + 1) % DEAF_VCPUS)
		if (guest_cpu_of(target) != guest_cpu_of(vcpu))
			guest_send_ipi(target);
}

TEST(sched_ipis_to_vcpus_that_stay_halted_hold_off_no_host_event)
{
	sim_add_domain((struct sim_domain){.program = flood_deaf_vcpus, .vcpus = DEAF_VCPUS});
	sim_boot((struct sim_machine){.cpus = 2});
	sim_run(10 * MS);

	const uint64_t requests = 3, start = sim_now, earlier = host_received(WIRE_CONTROL)->length;

	for (uint64_t count = 0; count < requests; count++)
		host_ask("hello");

	/* It takes no longer than the line needs for the bytes, and the host to notice each reply. */
	uint64_t bytes = requests * sizeof("1 hello") + host_received(WIRE_CONTROL)->length - earlier;

	CHECK_BETWEEN(sim_now - start, 0, bytes * SIM_BYTE_TIME + requests * HOST_ASK_STEP);
}

TEST(sched_a_lone_worker_gets_no_ticks)
{
	add_worker(1, 1);
	sim_boot((struct sim_machine){});
	sim_run(100 * MS);
	sim_counters = (struct sim_counters){};
	sim_run(SECOND);
	CHECK_EQUAL(sim_counters.timer_events + sim_counters.switches + sim_counters.core_blocks, 0);
}

TEST(sched_idle_time_scrubs_what_is_promised_and_no_more)
{
	sim_add_domain((struct sim_domain){.program = tick_every_millisecond, .units = 100});
	sim_boot((struct sim_machine){});
	sim_run(100 * MS);
	CHECK_EQUAL(sim_counters.scrubs_ahead, 100);
}

static void touch_a_unit_now_and_200_later(uint32_t vcpu)
{
	guest_touch(0);
	guest_start_apic();
	guest_sleep_until(sim_now + 100 * MS);
	for (uint32_t unit = 1; unit <= 200; unit++)
		guest_touch(unit);
	tick_every_millisecond(vcpu);
}

TEST(sched_idle_time_scrubs_only_a_stretch_ahead_of_use)
{
	sim_add_domain((struct sim_domain){.program = touch_a_unit_now_and_200_later, .units = 1000});
	sim_boot((struct sim_machine){});
	sim_run(90 * MS);
	CHECK_EQUAL(sim_counters.scrubs_ahead, 128);
	sim_run(110 * MS);
	CHECK_EQUAL(sim_counters.scrubs_ahead, 2 * 128);
}

TEST(sched_a_lone_sleeper_needs_no_switches)
{
	sim_add_domain((struct sim_domain){.program = tick_every_millisecond});
	sim_boot((struct sim_machine){});
	sim_run(100 * MS);
	sim_counters = (struct sim_counters){};
	wakeups = 0;
	sim_run(100 * MS);
	CHECK_EQUAL(sim_counters.switches, 0);
	CHECK_BETWEEN(wakeups, 96, 100);
	CHECK_BETWEEN(sim_counters.timer_sets, wakeups - 1, wakeups + 1);
}

static uint32_t baton;

static void pass_baton_spinning(uint32_t vcpu)
{
	for (;; baton++)
		while (baton % 2 != vcpu)
			guest_spin();
}

TEST(sched_a_spinning_vcpu_yields_to_its_peer)
{
	sim_add_domain((struct sim_domain){.program = pass_baton_spinning, .vcpus = 2});
	sim_boot((struct sim_machine){});
	sim_run(50 * MS);
	CHECK(baton > 5000); /* by slices alone, 25 */
}

TEST(sched_siblings_share_a_core_by_weight)
{
	add_worker(1, 1);
	add_worker(1, 3);
	measure_shares((struct sim_machine){.cpus = 2, .cpus_per_core = 2}, SECOND);
	CHECK_BETWEEN(shares[2] * 1000 / shares[1], 2910, 3090);
	CHECK_BETWEEN(shares[1] + shares[2], 985, 1000);
}

TEST(sched_siblings_fill_up_with_one_domain)
{
	add_worker(2, 1);
	add_worker(2, 1);
	measure_shares((struct sim_machine){.cpus = 4, .cpus_per_core = 2}, 500 * MS);
	CHECK_BETWEEN(shares[1], 1900, 2000);
	CHECK_BETWEEN(shares[2], 1900, 2000);
}

static void yield_for_ever([[maybe_unused]] uint32_t vcpu)
{
	for (;;)
		CHECK_EQUAL(guest_hypercall(SENKA_HYPERCALL_YIELD, 0), 0);
}

TEST(sched_a_switch_costs_the_same_among_64_domains)
{
	uint64_t blocks[2];

	for (int count = 0; count < 64; count++)
		sim_add_domain((struct sim_domain){.program = yield_for_ever});
	sim_boot((struct sim_machine){.byte_time = 20 * US});
	for (int round = 0; round < 2; round++) {
		for (int domain = 3; round == 1 && domain <= 64; domain++)
			host_ask("stop %d", domain);
		sim_run(40 * MS);
		sim_counters = (struct sim_counters){};
		sim_run(20 * MS);
		CHECK(sim_counters.switches > 5000);
		blocks[round] = 100 * sim_counters.core_blocks / sim_counters.switches;
	}
	CHECK_BETWEEN(blocks[0], 0, blocks[1] * 110 / 100);
}

static uint64_t laps[SVA_MAX_DOMAINS];

/* One interrupt goes round the domain, so a single lost wake-up stops it for good. */
static void pass_token(uint32_t vcpu)
{
	static uint32_t ready[SVA_MAX_DOMAINS];
	uint32_t count = sva_system.domains[guest_domain()].vcpus;

	guest_start_apic();
	if (++ready[guest_domain()] == count)
		guest_send_ipi(vcpu);
	for (;; laps[guest_domain()]++) {
		CHECK_EQUAL(guest_await_interrupt(), GUEST_IPI_VECTOR);
		if (!random_below(8))
			guest_sleep_until(sim_now + random_below(200 * US));
		if (!random_below(8))
			guest_hypercall(SENKA_HYPERCALL_YIELD, 0);
		guest_send_ipi(random_below(count));
		guest_work(random_below(random_below(4) ? 3 * US : 300 * US));
	}
}

TEST(sched_halted_vcpus_do_not_pass_a_woken_one_around)
{
	sim_add_domain((struct sim_domain){.program = pass_token, .vcpus = 8});
	sim_boot((struct sim_machine){.cpus = 4});
	sim_run(20 * MS);
	for (int window = 0; window < 40; window++) {
		laps[1] = 0;
		sim_run(3 * MS);
		CHECK(laps[1] > 0);
	}
}

TEST(sched_loses_no_wakeup_on_a_random_machine)
{
	uint32_t cpus_per_core = 1 + random_below(2);
	uint32_t cpus = cpus_per_core * (1 + random_below(3));
	uint32_t domains = 1 + random_below(5);

	for (uint32_t count = 0; count < domains; count++)
		sim_add_domain((struct sim_domain){.program = pass_token,
						   .vcpus = 1 + random_below(5),
						   .weight = 1 + random_below(3),
						   .cpus = random_below(2) * random_below(1 << cpus)});
	sim_boot((struct sim_machine){.cpus = cpus, .cpus_per_core = cpus_per_core});
	sim_run(100 * MS);
	for (uint32_t domain = 1; domain <= domains; domain++)
		laps[domain] = 0;
	sim_run(60 * MS);
	for (uint32_t domain = 1; domain <= domains; domain++)
		CHECK(laps[domain] > 0);
}
