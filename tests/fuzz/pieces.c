/*
 * The loader of the core's own state. A domain with every kind of device is brought into one fixed state and saved,
 * which pins the layouts. Its pieces are then damaged and loaded. What loads must run, and can be saved again.
 */
#include <linux/virtio_config.h>
#include <linux/virtio_console.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "control/console.h"
#include "control/control.h"
#include "control/link.h"
#include "control/notice.h"
#include "core_state.h"
#include "devices/chipset.h"
#include "devices/chipset_state.h"
#include "devices/lapic.h"
#include "input.h"
#include "memory.h"
#include "msr.h"
#include "outside/gateway.h"
#include "outside/lines.h"
#include "outside/nbd.h"
#include "outside/uplink.h"
#include "peers.h"
#include "transfer/session.h"
#include "transfer/state.h"
#include "transfer/transfer.h"
#include "vcpu.h"
#include "virtio/block/map.h"
#include "virtio/block/request.h"
#include "virtio/interrupts.h"
#include "virtio/net/state.h"
#include "virtio/service.h"
#include "virtio/vsock/state.h"

enum : uint32_t {
	DOMAIN = 1,
	VCPUS = 2,
	BALLOON = 2,
	CONSOLE = DEVICE_CONSOLE_SLOT,
	VSOCK = 4,
	NET = 5,
	DISK = 13,
	DISK_BLOCKS = 1024,
	CID = 77,
	SOME_MS = 5000000,
};

/* Version 1, as snapshots hold it. A change here makes them unreadable: give the piece a new version instead. */
static const struct pinned {
	enum piece_id id;
	uint32_t index, part, size;
	uint64_t digest;
} pinned[] = {
	{PIECE_CONSOLE_INPUT, 0, 1, 5, 0x75197f863a8682bf},    {PIECE_CONSOLE_INPUT, 0, 0, 4096, 0xb067bcd54bc3aac5},
	{PIECE_CHIPSET, 0, 0, 552, 0x379765b1b77524d2},        {PIECE_VCPU, 0, 0, 489, 0x7106588a315d02a},
	{PIECE_VCPU, 1, 0, 489, 0x4ea9f4766fdcbf29},           {PIECE_DEVICE, BALLOON, 0, 161, 0x49c70e8c8bcfc750},
	{PIECE_DEVICE, CONSOLE, 0, 428, 0xa02ab9f26fd14336},   {PIECE_DEVICE, VSOCK, 0, 234, 0x12ea281af40f230e},
	{PIECE_DEVICE, NET, 0, 183, 0x5ddbc852bd84518d},       {PIECE_DEVICE, DISK, 0, 173, 0x31679d78f3584894},
	{PIECE_DISK_BLOCK, DISK, 1, 4100, 0x1befb508ef1b4764},
};

enum {
	PIECES = sizeof(pinned) / sizeof(*pinned)
};

static struct sample {
	struct sva_record_head head;
	uint8_t data[PIECE_SIZE];
} samples[PIECES];

/* What the core names by 32-bit addresses. */
static struct regions {
	struct switch_port port;
	uint32_t vsock_settings[2];
	struct block_settings disk;
	struct cleared {
		struct net net;
		struct vsock vsock;
		alignas(8) uint8_t block[BLOCK_STATE_SIZE];
		struct block_overlay_use use;
		uint32_t units[1], map[DISK_BLOCKS];
		_Atomic uint32_t origins[SVA_UNIT_SIZE / BLOCK_SIZE];
	} cleared;
	uint8_t scratch[SVA_UNIT_SIZE];
} *const regions = (void *)(SVA_REGIONS + SVA_PAGE_SIZE);

struct session session;
struct traffic traffic[SVA_MAX_DOMAINS][TRAFFIC_KINDS];
SVA_DOMAIN_PRIVATE struct sva_device sva_devices[SVA_MAX_DEVICES];
struct sva_chain sva_chain;
static uint32_t chains_left, errand_vcpu;
static jmp_buf *parked;

/* The runtime: each queue has long chains for a while, and every request is to write the disk from its second block. */

enum sva_status sva_chain_open(uint32_t slot, uint32_t chain, uint32_t queue, uint32_t)
{
	assert(chain < SVA_MAX_CHAINS && queue < SVA_MAX_QUEUES);
	if (!chains_left || (slot == CONSOLE && queue != 1))
		return SVA_ABSENT;
	chains_left--;
	sva_chain = (struct sva_chain){.readable = (3 << 20) + 16, .writable = 1 + slot, .descriptors = 1000};
	return SVA_OK;
}

int32_t sva_chain_read(uint32_t slot, uint32_t, void *to, uint32_t size)
{
	memset(to, (int)slot, size);
	if (slot == DISK && size == sizeof(struct virtio_blk_outhdr))
		*(struct virtio_blk_outhdr *)to = (struct virtio_blk_outhdr){.type = VIRTIO_BLK_T_OUT, .sector = 8};
	return size ? (int32_t)size : SVA_DENIED;
}

int32_t sva_chain_write(uint32_t, uint32_t, const void *from, uint32_t size)
{
	static uint8_t guest[SVA_MAX_COPY];

	size = min(size, sizeof(guest));
	memcpy(guest, from, size);
	return size ? (int32_t)size : SVA_DENIED;
}

uint32_t sva_scratch_map(uint32_t unit)
{
	assert(unit == 1);
	return (uintptr_t)regions->scratch;
}

bool memory_take_scratch(uint32_t *unit)
{
	return *unit = 1;
}

#define ANSWERS(value, declaration) \
	declaration                 \
	{                           \
		return value;       \
	}
#define IGNORES(...)     \
	void __VA_ARGS__ \
	{                \
	}

ANSWERS(1, int32_t sva_chain_release(uint32_t, uint32_t))
ANSWERS(SVA_OK, enum sva_status sva_chain_close(uint32_t, uint32_t))
ANSWERS(1, int32_t sva_queue_publish(uint32_t, uint32_t))
ANSWERS(SVA_OK, enum sva_status sva_vcpu_start(void))
ANSWERS(SVA_OK, enum sva_status sva_vcpu_interrupt(uint32_t, bool))
ANSWERS(SVA_OK, enum sva_status sva_vcpu_post(uint32_t, uint32_t))
ANSWERS(SVA_OK, enum sva_status sva_vcpu_forward_ipi(uint32_t))
ANSWERS(SVA_OK, enum sva_status sva_vcpu_request_ack(void))
ANSWERS(SVA_OK, enum sva_status sva_vcpu_fault(void))
ANSWERS(true, bool vcpu_obey_pause(void))
ANSWERS(false, bool vcpu_sleep(void))
IGNORES(vcpu_end_domain(enum end_reason, uint8_t))
IGNORES(control_attend_to(uint32_t))
IGNORES(control_notice(const char *, uint32_t))
IGNORES(sched_alert(struct thread *))
IGNORES(sched_make_ready(struct thread *))
IGNORES(sched_arm(uint64_t))
IGNORES(sched_poll(void))
IGNORES(memory_back(uint64_t))
IGNORES(memory_reclaim(uint32_t))
IGNORES(memory_wait_for_shootdown(void))
IGNORES(nbd_serve(struct virtio_device *))
IGNORES(nbd_reset(struct virtio_device *))
IGNORES(uplink_serve(struct virtio_device *))
IGNORES(gateway_serve(struct virtio_device *))
IGNORES(gateway_reset(void))
IGNORES(lines_deliver(void))
IGNORES(peers_deliver(void))

/* Runs a suspended vCPU until it sleeps, or has started. */
static void sit_out(uint32_t vcpu)
{
	jmp_buf asleep;

	core_state_enter(DOMAIN, vcpu);
	parked = &asleep;
	if (!setjmp(asleep))
		transfer_sit_out();
	parked = nullptr;
}

bool sched_sleep(uint64_t)
{
	if (parked)
		longjmp(*parked, 1);
	sit_out(errand_vcpu++ % VCPUS);
	return true;
}

static void add_device(uint32_t slot, enum device_kind kind, const void *settings, const void *state)
{
	*(struct device_layout *)device_layout(slot) = (struct device_layout){
		kind, (uintptr_t)settings, (uintptr_t)state, .identity = {slot, kind, .name = 1000 + slot}};
}

static void plan_devices(void)
{
	struct cleared *own = &regions->cleared;

	assert(mmap((void *)SVA_REGIONS, SVA_PAGE_SIZE + sizeof(*regions), PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == (void *)SVA_REGIONS);
	regions->vsock_settings[0] = CID;
	regions->disk = (struct block_settings){
		.disk.size = (uint64_t)DISK_BLOCKS * BLOCK_SIZE,
		.overlay = {&own->use, own->units, own->map, own->origins, .unit_limit = 1,
			    .root_entries = DISK_BLOCKS},
	};
	add_device(BALLOON, KIND_BALLOON, nullptr, nullptr);
	add_device(CONSOLE, KIND_CONSOLE, nullptr, nullptr);
	add_device(VSOCK, KIND_VSOCK, regions->vsock_settings, &own->vsock);
	add_device(NET, KIND_NET, &regions->port, &own->net);
	add_device(DISK, KIND_BLOCK, &regions->disk, own->block);
}

static void launch(void)
{
	core_state_reset(1, VCPUS);
	memset(&regions->cleared, 0, sizeof(regions->cleared));
	domains[DOMAIN] = (struct domain){.phase = DOMAIN_UP, .live = VCPUS, .paused = PAUSE_SUSPEND};
	for (uint32_t vcpu = VCPUS; vcpu--;) {
		core_state_enter(DOMAIN, vcpu);
		msr_reset();
		lapic_power_on();
	}
	chipset_reset();
	virtio_power_on();
	for (uint32_t slot = 0; slot < SVA_MAX_DEVICES; slot++)
		sva_devices[slot] = (struct sva_device){
			.features = BIT(32), .resets = slot, .status = VIRTIO_CONFIG_S_DRIVER_OK, .running = true};
}

static void write_ports(uint16_t first, const char *values)
{
	for (; *values; values++)
		chipset_port_write(first++, 1, (uint8_t)*values);
}

/* Neighbouring fields get different values, so that an exchange shows. */
static void program_chipset(void)
{
	fuzz_now += SOME_MS;
	write_ports(0x20, "\x11\x30");
	write_ports(0x21, "\x04");
	write_ports(0x21, "\x13");
	write_ports(0x20, "\xc3\xa4");
	write_ports(0x20, "\x0b");
	write_ports(0x4d0, "\x28\x0c");
	write_ports(0x43, "\xb4");
	write_ports(0x42, "\x21");
	write_ports(0x42, "\x43");
	write_ports(0x61, "\x03");
	fuzz_now += SOME_MS;
	write_ports(0x42, "\x65\xc8");
	write_ports(0x70, "\x41\x99");
	write_ports(0x3f9, "\x03\x41\x1b\x1a");
	write_ports(0x3ff, "\x77");
	write_ports(0x3f8, "\x55");
	write_ports(0x600, "\x01\x01\x21\x01\x02\x04");
	write_ports(0x60d, "\x81");
	chipset_mmio_write(0xfec00000, 4, 0x18);
	chipset_mmio_write(0xfec00010, 4, 0x8041);
}

static void program_vcpu(uint32_t vcpu)
{
	core_state_enter(DOMAIN, vcpu);
	sva_exit.tsc_offset = 0x1000 + vcpu;
	msr_write(0x200, 0x7000 + vcpu);
	msr_write(0x250, 0x0606);
	msr_write(0x17a, 5);
	lapic_xapic_write(LAPIC_SVR, 0x1fe);
	lapic_xapic_write(LAPIC_LDR, 0x3000000);
	lapic_xapic_write(LAPIC_ICR_HIGH, 0x5000000);
	lapic_xapic_read(0);
	lapic_xapic_write(LAPIC_DIVIDE, 2);
	lapic_xapic_write(LAPIC_LVT_TIMER, (1 + vcpu) << 17 | 0x61);
	lapic_xapic_write(LAPIC_INITIAL_COUNT, 0x123456);
	lapic_write_deadline(fuzz_now + SOME_MS);
}

/* Each is left in the middle of a chain. */
static void occupy_devices(void)
{
	struct cleared *own = &regions->cleared;
	struct link *link = link_of(DOMAIN);

	for (uint32_t slot = 0; slot < SVA_MAX_DEVICES; slot++) {
		chains_left = slot != NET && slot != VSOCK;
		virtio_serve(slot, EVENT_ALL);
		interrupts_write_msix(slot, DEVICE_MSIX_TABLE + 8, 0x50 + slot);
		interrupts_raise_for_config(slot);
		sva_devices[slot].queue_vectors[1] = 2;
	}
	own->net.sender = (struct net_sender){.chain = {.readable = 11, .writable = 12}, .targets = 1};
	own->net.receiver = (struct net_receiver){
		.first = NET_BUFFERS - 1, .count = 2, .buffers[0] = {.readable = 13, .writable = 14}};
	own->vsock.is_sending = own->vsock.has_buffer = true;
	own->vsock.header = (struct vsock_header){.src_cid = CID, .dst_cid = 78, .len = 9};
	own->vsock.outgoing = (struct chain){.readable = 15};
	own->vsock.buffer = (struct chain){.writable = 160};
	own->vsock.refusals[own->vsock.refusal_count++] = (struct vsock_refusal){17, 18, 19, 20};
	link->input.taken = link->input.added = LINK_INPUT_SIZE - 9;
	while (console_input_count() < LINK_INPUT_SIZE / 2 + 5)
		link->input_bytes[link->input.added++ % LINK_INPUT_SIZE] = console_input_count() % 251;
}

static uint64_t fnv1a(const uint8_t *bytes, uint32_t size)
{
	uint64_t digest = 0xcbf29ce484222325;

	while (size--)
		digest = (digest ^ *bytes++) * 0x100000001b3;
	return digest;
}

static void save_samples(void)
{
	bool unchanged = true;

	plan_devices();
	launch();
	program_chipset();
	for (uint32_t vcpu = 0; vcpu < VCPUS; vcpu++)
		program_vcpu(vcpu);
	occupy_devices();
	state_begin();
	for (uint32_t index = 0; index < PIECES; index++) {
		const struct pinned *pin = &pinned[index];
		struct sample *sample = &samples[index];

		assert(state_save(pin->id, pin->index, pin->part));
		memcpy(sample, state_record(), sizeof(*sample));
		assert(sample->head.place == (pin->id | 1 << 8 | pin->index << 16));

		uint64_t digest = fnv1a(sample->data, sample->head.size);

		if (sample->head.size != pin->size || digest != pin->digest) {
			(void)fprintf(stderr, "piece %u has changed: %u, %#lx\n", index, sample->head.size, digest);
			unchanged = false;
		}
	}
	assert(unchanged);
}

/* False if one is refused. */
static bool load(struct input *input)
{
	uint32_t victim = take(input, 1) % PIECES;
	bool is_whole = !input->left;

	state_begin();
	for (uint32_t index = 0; index < PIECES; index++) {
		struct sample *record = memcpy(state_record(), &samples[index], sizeof(*record));

		for (uint32_t count = index == victim ? take(input, 1) % 8 : 0; count; count--)
			damage(input, record->data, max(record->head.size, sizeof(uint64_t)));
		if (index == victim && take(input, 1) > 240) {
			damage(input, &record->head, offsetof(struct sva_record_head, tag));
			record->head.size %= PIECE_SIZE + 1;
		}
		if (state_load()) {
			assert(!is_whole);
			return false;
		}
	}
	return state_is_complete();
}

static void run(struct input *input)
{
	domains[DOMAIN].paused = 0;
	for (uint32_t vcpu = VCPUS; vcpu--;) {
		core_state_enter(DOMAIN, vcpu);
		sva_exit.tsc_offset = take_edgy(input);
		sit_out(vcpu);
		lapic_attend(fuzz_now);
		assert(lapic_due() > fuzz_now);
	}
	chipset_attend(fuzz_now);
	assert(chipset_due() > fuzz_now);
	chains_left = 0;
	virtio_attend();
	for (uint32_t count = 0; count < 16 && input->left; count++) {
		static const uint16_t ports[] = {0x20, 0x40, 0x60, 0x70, 0xa0, 0x3f8, 0x600, 0x608};
		uint8_t choice = take(input, 1);
		uint16_t port = ports[choice % 8] + choice / 8 % 8;

		fuzz_now += take_duration(input);
		if (choice & 0x80)
			chipset_port_write(port, 1, take(input, 1));
		else
			chipset_port_read(port, 1);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = {data, size};

	if (!samples->head.place)
		save_samples();
	launch();
	/* After decades, the chipset's clock is too far on to be saved. */
	if (load(&input) && (run(&input), fuzz_now + chipset.offset < LONGEST_TIME / 2)) {
		domains[DOMAIN].paused = PAUSE_SUSPEND;
		state_begin();
		for (const struct pinned *pin = pinned; pin < pinned + PIECES; pin++)
			assert(pin->id == PIECE_DISK_BLOCK || state_save(pin->id, pin->index, pin->part));
	}
	virtio_stop();
	return 0;
}
