#include "domain.h"

#include "control/console.h"
#include "control/control.h"
#include "control/notice.h"
#include "devices/chipset.h"
#include "hypapp/events.h"
#include "memory.h"
#include "passthrough/devices.h"
#include "passthrough/messages.h"
#include "peers.h"
#include "swap/swap.h"
#include "transfer/transfer.h"
#include "virtio/basic/terminal.h"
#include "virtio/service.h"

struct domain domains[SVA_MAX_DOMAINS];
SVA_DOMAIN_PRIVATE struct domain_identity this_domain;

void domain_wake(uint32_t id)
{
	sched_wake(&threads[sva_system.domains[id].thread]);
}

static void alert_vcpus(uint32_t id)
{
	for (uint32_t index = 0; index < sva_system.domains[id].vcpus; index++)
		if (domain_vcpu(id, index) != this_thread)
			sched_alert(domain_vcpu(id, index));
}

void domain_init(uint32_t id)
{
	struct sva_domain_info *info = &sva_system.domains[id];
	struct domain *domain = &domains[id];

	for (int range = 0; range < SVA_RAM_RANGES; range++)
		domain->slot.ram[range] = info->ram[range];
	domain->slot.vcpus = info->vcpus;
	domain->slot.units = memory_units_wanted(id);
	domain->slot.devices = info->devices;
	domain->slot.spare = !domain_is_known(id);
	if (info->stays_down)
		domain->ending = domain->slot.spare ? END_EXIT : END_STOPPED;
}

void domain_start(uint32_t id)
{
	domains[id].paused = domains[id].hold ? PAUSE_SUSPEND : 0;
	domains[id].former_ending = domains[id].ending;
	domains[id].phase = DOMAIN_STARTING;
	domain_wake(id);
}

void domain_end(uint32_t id, enum end_reason reason, uint8_t status)
{
	uint32_t none = END_NONE;

	if (atomic_compare_exchange_strong(&domains[id].ending, &none, reason | (uint32_t)status << 8))
		alert_vcpus(id);
}

void domain_set_pause(uint32_t id, enum pause reason, bool holds)
{
	uint8_t before = holds ? atomic_fetch_or(&domains[id].paused, reason)
			       : atomic_fetch_and(&domains[id].paused, (uint8_t)~reason);

	if (!(before & reason) == holds)
		alert_vcpus(id);
}

void domain_vcpu_retired(void)
{
	if (--this_domain.state->live == 0)
		domain_wake(this_domain.id);
}

/* Returns why it cannot be launched, if so. */
static enum end_reason launch_image(void)
{
	enum sva_status status;

	/* An import's first record has been its launch. */
	if (this_domain.state->hold)
		return END_NONE;
	if (!passthrough_reset())
		return END_DEVICE_LOST;
	while ((status = sva_domain_launch()) == SVA_BUSY)
		sched_poll();
	if (status == SVA_OK)
		return END_NONE;
	if (status == SVA_UNSIGNED)
		return END_UNSIGNED;
	return status == SVA_UNBOUND ? END_NO_IMAGE : END_UNFIT;
}

/* Only a launch shows how large its domain is. False if that much RAM is not left. */
static bool adopt_size(void)
{
	const struct sva_domain_info *info = &sva_system.domains[this_domain.id];

	this_domain.vcpu_count = info->vcpus;
	this_domain.unused_devices = this_domain.state->slot.devices & ~info->devices;
	return memory_reserve(this_domain.id);
}

static void launch(struct domain *domain)
{
	bool has_memory = adopt_size();

	passthrough_bind_ram();
	chipset_reset();
	virtio_power_on();
	notice_reset();
	domain->joined = 0;
	domain->live = this_domain.vcpu_count;
	domain->ending = has_memory ? END_NONE : END_NO_MEMORY | CRASH_STATUS << 8;
	hypapps_launch();
	domain->launches++;
	domain->invited = UINT64_MAX >> (64 - this_domain.vcpu_count);
	domain->phase = DOMAIN_UP;
	alert_vcpus(this_domain.id);
	control_wake();
}

uint64_t domain_attend(void)
{
	hypapps_serve_streams();

	uint64_t due = swap_serve();

	return min(due, messages_attend());
}

static void wait_for_news(void)
{
	if (!transfer_serve())
		sched_sleep(domain_attend());
}

static void run_launch(struct domain *domain)
{
	launch(domain);
	while (domain->live)
		wait_for_news();
	hypapps_shutdown();
	peers_stop();
	virtio_stop();
	passthrough_stop();
	swap_stop();
	memory_release_all();
	transfer_end_launch();
}

/* What outlasts a launch is not for a spare slot's next tenant. */
static void vacate(void)
{
	chipset_remove_battery();
	console_drop_input();
	terminal_drop_input();
}

void domain_main(uint32_t id)
{
	struct domain *domain = &domains[id];

	this_domain = (struct domain_identity){
		.id = id,
		.vcpu_count = sva_system.domains[id].vcpus,
		.first_vcpu_thread = domain_vcpu(id, 0)->id,
		.vcpus = domain_vcpu(id, 0),
		.state = domain,
	};
	hypapps_find();
	for (;;) {
		while (domain->phase != DOMAIN_STARTING)
			wait_for_news();

		enum end_reason refusal = launch_image();

		if (refusal)
			domain->ending = refusal | CRASH_STATUS << 8;
		else
			run_launch(domain);
		if (domain->hold == HOLD_IMPORTING || domain->hold == HOLD_IMPORTED)
			domain->ending = domain->former_ending;
		domain->hold = HOLD_NONE;
		if (domain_end_reason(id) == END_REBOOT) {
			domain->phase = DOMAIN_STARTING;
			continue;
		}
		if (domain->launches)
			virtio_power_off();
		if (domain->slot.spare)
			vacate();
		memory_unreserve(id);
		domain->phase = DOMAIN_DOWN;
		control_attend_to(id);
		control_wake();
	}
}
