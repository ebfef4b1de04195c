/*
 * The debugger's stream, under any requests in any pieces, while the host stalls, closes and reopens it and the guest
 * traps and reboots. Each request has one true reply, and no stop or end is lost. Without `gdb` nothing changes or
 * holds the guest; with it, the guest has its debug registers back and runs once the connection is gone.
 */
#include "core_state.h"
#include "host_end.h"
#include "input.h"

#define SVA_UNIT_SIZE (64 * DEBUG_DATA_SIZE)

/* NOLINTBEGIN(bugprone-suspicious-include): with small units */
#include "apps/debugger.c"
#include "hypapp/helpers.c"
/* NOLINTEND(bugprone-suspicious-include) */

enum : uint32_t {
	RING = 4096,
	VCPUS = 3,
	UNITS = 2,
	RAM_SIZE = UNITS * SVA_UNIT_SIZE,
	MOST_SENT = 1 << 15,
	/* SDM, "Field Encoding in VMCS" */
	PLACE_DR7 = 0x681a,
	PLACE_RFLAGS = 0x6820,
	PLACES = (PLACE_RFLAGS / 1024 + 1) * 64,
	RFLAGS_KEPT = BIT(8) | BIT(9) | BIT(17), /* TF, IF and VM */
};

static struct hypapp_choice choice = {.stream = {.address = FREE_ADDRESS, .size = RING}, .settings = {{.key = "gdb"}}};
static const struct hypapp *const app = &installed_hypapp_debugger;
static const uint8_t zeros[DEBUG_DATA_SIZE];
static uint8_t ram[RAM_SIZE], sent[MOST_SENT];
static uint64_t places[VCPUS][PLACES];

static struct world {
	bool is_bound[UNITS], is_down;
	bool reopens_in_a_wait;
	uint32_t alerted;
	struct guest_cpu {
		uint32_t watches;
		bool held, was_controlled;
		bool knows_dr0; /* no request has set it */
		uint64_t dr0;
	} cpus[VCPUS];
} world;

/* Of the present connection. */
static struct host {
	uint32_t queued, written, answered; /* in sent[] */
	uint32_t seen;                      /* of the output */
	uint32_t dumped;
	uint32_t controlled; /* a bit for each vCPU */
	uint32_t stops, ends;
} host;

static bool allows_changes(void)
{
	return choice.settings[0].value;
}

static uint64_t *register_at(uint32_t place)
{
	return &places[this_vcpu][place / 1024 * 64 + place % 64];
}

static void set_stream(bool is_open)
{
	(is_open ? host_open : host_close)(&choice.stream);
	host = (struct host){};
	app->stream_changed();
}

const struct hypapp_choice *hypapp_choice(void)
{
	return &choice;
}

void hypapp_alert(uint32_t vcpu)
{
	assert(vcpu < VCPUS);
	world.alerted |= 1U << vcpu;
}

void control_attend_to(uint32_t)
{
}

void sched_alert(struct thread *)
{
}

/* Here the domain's own thread may run, in the middle of a request. */
void memory_back(uint64_t address)
{
	world.is_bound[address / SVA_UNIT_SIZE] = true;
	if (world.reopens_in_a_wait)
		set_stream(true);
}

enum sva_status sva_guest_copy(uint64_t physical, void *buffer, uint32_t size, bool writes)
{
	assert(size <= SVA_PAGE_SIZE - physical % SVA_PAGE_SIZE && (!writes || allows_changes()));
	if (physical >= RAM_SIZE)
		return SVA_INVALID;
	if (!world.is_bound[physical / SVA_UNIT_SIZE])
		return SVA_UNBOUND;
	memcpy(writes ? ram + physical : buffer, writes ? buffer : ram + physical, size);
	return SVA_OK;
}

enum sva_status sva_guest_get(uint32_t place, uint64_t *to)
{
	*to = *register_at(place);
	return SVA_OK;
}

enum sva_status sva_guest_set(uint32_t place, uint64_t value)
{
	assert(allows_changes() && (place != PLACE_RFLAGS || !((value ^ *register_at(place)) & RFLAGS_KEPT)));
	if (place > SVA_PLACE_DR6 && (place < PLACE_DR7 || place > PLACE_RFLAGS))
		return SVA_INVALID;
	*register_at(place) = value;
	return SVA_OK;
}

enum sva_status sva_guest_raise(uint32_t)
{
	assert(allows_changes());
	return SVA_OK;
}

enum sva_status sva_guest_watch(uint32_t watches, bool on)
{
	uint32_t *watched = &world.cpus[this_vcpu].watches;

	assert(allows_changes() && !(watches & ~WATCHES));
	*watched = on ? *watched | watches : *watched & ~watches;
	return SVA_OK;
}

/* False unless all of it has been written, and it is one that can be served. */
static bool next_request(struct debug_packet *request)
{
	if (host.written - host.answered < sizeof(*request))
		return false;
	memcpy(request, sent + host.answered, sizeof(*request));
	return request->vcpu < VCPUS && request->size <= DEBUG_DATA_SIZE &&
	       request->size <= host.written - host.answered - sizeof(*request);
}

static void check_skipped_zeros(uint64_t unit, uint64_t end)
{
	assert(unit < RAM_SIZE && end >= host.dumped && end <= SVA_UNIT_SIZE);
	for (; host.dumped < end; host.dumped += DEBUG_DATA_SIZE)
		assert(memcmp(ram + unit + host.dumped, zeros, DEBUG_DATA_SIZE) == 0);
}

static void check_success(const struct debug_packet *request, const struct message *reply)
{
	uint32_t size = reply->packet.size;

	if (request->kind == DEBUG_READ)
		assert(size == min(request->value, DEBUG_DATA_SIZE) &&
		       (!size || memcmp(reply->data, ram + request->address, size) == 0));
	else if (request->kind == DEBUG_DESCRIBE)
		assert(size == sizeof(sva_system.domains[1].ram));
	else if (request->kind == DEBUG_REGISTERS)
		assert(size == SVA_REGISTERS * sizeof(uint64_t) && reply->data[SVA_RAX] == *register_at(SVA_RAX));
	else
		assert(size == (request->kind == DEBUG_TRANSLATE ? sizeof(uint64_t) : 0));
	if (request->kind == DEBUG_DUMP)
		check_skipped_zeros(request->address, SVA_UNIT_SIZE);
	if (request->kind == DEBUG_WRITE && request->size)
		assert(memcmp(ram + request->address, sent + host.answered + sizeof(*request), request->size) == 0);
}

static void hear_answer(const struct message *message)
{
	const struct debug_packet *packet = &message->packet;
	struct debug_packet request;

	assert(next_request(&request) && request.vcpu == this_vcpu);
	/* For a stop of each vCPU that a domain can have, and the end. */
	assert(stream_room(&choice.stream) >= (SVA_MAX_VCPUS + 1) * sizeof(request));
	if (packet->kind == DEBUG_MEMORY) {
		assert(request.kind == DEBUG_DUMP && packet->size == DEBUG_DATA_SIZE);
		check_skipped_zeros(request.address, packet->address - request.address);
		assert(memcmp(message->data, ram + packet->address, DEBUG_DATA_SIZE) == 0);
		host.dumped += DEBUG_DATA_SIZE;
		return;
	}
	assert(packet->kind == DEBUG_REPLY && packet->vcpu == request.vcpu);
	if (packet->value == SVA_OK)
		check_success(&request, message);
	else
		assert(!packet->size);
	if (request.kind < DEBUG_DESCRIBE || request.kind > DEBUG_DUMP) {
		assert(allows_changes() == (packet->value != (uint64_t)SVA_DENIED));
		host.controlled |= (uint32_t)allows_changes() << this_vcpu;
		world.cpus[this_vcpu].was_controlled = true;
	}
	if (request.kind == DEBUG_SET_REGISTER && request.address == SVA_DR0)
		world.cpus[this_vcpu].knows_dr0 = false;
	host.answered += sizeof(request) + request.size;
	host.dumped = 0;
}

static void hear_all(void)
{
	struct message message;

	while (stream_is_open(&choice.stream) && host.seen != stream_header(&choice.stream)->output.added) {
		host_look(&choice.stream, &host.seen, &message.packet, sizeof(message.packet));
		assert(message.packet.size <= DEBUG_DATA_SIZE && !host.ends);
		host_look(&choice.stream, &host.seen, message.data, message.packet.size);
		if (message.packet.kind == DEBUG_STOPPED)
			host.stops++;
		else if (message.packet.kind == DEBUG_ENDED)
			host.ends++;
		else
			hear_answer(&message);
	}
}

static void attend(uint32_t vcpu)
{
	if (world.is_down || !(world.alerted >> vcpu & 1))
		return;
	world.alerted &= ~(1U << vcpu);
	core_state_enter(1, vcpu);
	world.cpus[vcpu].held = app->attend();
	assert(allows_changes() || !world.cpus[vcpu].held);
	hear_all();
}

static void queue_request(struct input *input)
{
	uint8_t how = take(input, 1);
	struct message request = {.packet = {.kind = take(input, 1) % DEBUG_MEMORY, .vcpu = how % VCPUS}};
	struct debug_packet *packet = &request.packet;

	packet->address = (how & 16 ? take(input, 1) % (UNITS + 1) * SVA_UNIT_SIZE : 0);
	packet->address += take_edgy(input);
	packet->value = take_edgy(input);
	packet->size = packet->kind == DEBUG_RESUME ? DEBUG_BREAKPOINT_REGISTERS * sizeof(uint64_t) : 0;
	packet->size = how & 32 ? take(input, 2) % (DEBUG_DATA_SIZE + 1) : packet->size;
	memset(request.data, how, packet->size);
	request.data[0] = packet->size ? take_edgy(input) : 0;

	uint32_t size = sizeof(*packet) + packet->size;

	if (how >= 224)
		damage(input, packet, sizeof(*packet));
	if (size <= MOST_SENT - host.queued) {
		memcpy(sent + host.queued, &request, size);
		host.queued += size;
	}
}

static void move_bytes(uint32_t to_write, uint32_t to_take)
{
	to_write = (uint32_t)min(min(to_write, host.queued - host.written), host_room(&choice.stream));
	host_write(&choice.stream, sent + host.written, to_write);
	host.written += to_write;
	host_take(&choice.stream, to_take);
	app->stream_changed();
}

static void write_dr0(uint64_t value)
{
	struct guest_cpu *guest = &world.cpus[this_vcpu];

	*register_at(SVA_RAX) = guest->dr0 = (uint32_t)value;
	guest->knows_dr0 = (guest->watches & OWN_REGISTERS) != SVA_WATCH_BREAKPOINTS;
	if (guest->watches & SVA_WATCH_DEBUG_REGISTERS)
		assert(app->trap(SVA_WATCH_DEBUG_REGISTERS, 0));
	else
		*register_at(SVA_PLACE_DR0) = guest->dr0;
}

static void run_guest(struct input *input, uint32_t vcpu)
{
	static const uint32_t paging[] = {0x6800, 0x6802, 0x6804, 0x2806}; /* CR0, CR3, CR4 and EFER */
	uint8_t what = take(input, 1) % 8;
	uint32_t stops = host.stops;

	if (world.is_down || world.cpus[vcpu].held || world.alerted >> vcpu & 1)
		return;
	core_state_enter(1, vcpu);
	if (what < 3 && world.cpus[vcpu].watches >> what & 1) {
		if (BIT(what) == SVA_WATCH_STEP)
			app->exit(SVA_EXIT_HALT);
		else
			assert(app->trap(BIT(what), 0));
		hear_all();
		assert(host.stops == stops + (host.controlled >> vcpu & 1) && world.alerted >> vcpu & 1);
	} else if (what == 3) {
		write_dr0(take(input, 1));
	} else if (what > 3) {
		*register_at(paging[what - 4]) = take_edgy(input);
	}
}

static void launch(void)
{
	world.is_down = false;
	host.controlled = 0;
	app->launch();
	for (uint32_t vcpu = 0; vcpu < VCPUS; vcpu++) {
		core_state_enter(1, vcpu);
		world.cpus[vcpu] = (struct guest_cpu){.was_controlled = debugger.launches > 1};
		app->start();
	}
}

static void step(struct input *input)
{
	uint8_t choice_byte = take(input, 1), what = choice_byte % 16, detail = choice_byte / 16;

	if (what == 0) {
		set_stream(detail);
	} else if (what == 1 && world.is_down) {
		launch();
	} else if (what == 1) {
		world.is_down = true;
		app->shutdown(END_REBOOT);
	} else if (what < 6) {
		queue_request(input);
		move_bytes(detail ? RING : 0, 0);
	} else if (what < 8) {
		move_bytes(detail % 2 ? take(input, 1) : 0, detail % 2 ? 0 : take(input, 2));
	} else if (what < 11) {
		run_guest(input, detail % VCPUS);
	} else {
		attend(detail % VCPUS);
	}
	hear_all();
	assert(!world.is_down || !stream_is_open(&choice.stream) || host.ends);
}

/* Until the host has nothing more to write, and no vCPU is alerted. */
static void settle(void)
{
	for (uint32_t written = UINT32_MAX; written != host.written || world.alerted;) {
		written = host.written;
		for (uint32_t vcpu = 0; vcpu < VCPUS; vcpu++)
			attend(vcpu);
		if (stream_is_open(&choice.stream) &&
		    (stream_room(&choice.stream) < RING || (host.written < host.queued && host_room(&choice.stream))))
			move_bytes(RING, RING);
	}
}

[[gnu::constructor]] static void map_all(void)
{
	host_map(&choice.stream);
	map_at(HYPAPP_PLAN_ADDRESS, sizeof(struct hypapp_plan));
}

static void reset(struct input *input)
{
	uint8_t how = take(input, 1);
	struct hypapp_plan *plan = window_at(HYPAPP_PLAN_ADDRESS);

	core_state_reset(1, VCPUS);
	core_state_enter(1, 0);
	*stream_header(&choice.stream) = (struct stream_header){};
	choice.settings[0].value = how & 1;
	world = (struct world){.is_bound = {true}, .reopens_in_a_wait = how & 2};
	plan->image[0] = (struct sva_range){SVA_UNIT_SIZE, how & 4 ? SVA_PAGE_SIZE : 0};
	memset(places, 0, sizeof(places));
	memset(ram, 0, sizeof(ram));
	for (uint64_t pieces = take(input, 2); pieces; pieces &= pieces - 1)
		ram[lowest_bit(pieces) * (4 * DEBUG_DATA_SIZE + 1)] = how | 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = {data, size};
	struct debug_packet request;

	reset(&input);
	launch();
	set_stream(true);
	while (input.left)
		step(&input);
	if (world.is_down)
		launch();
	settle();
	assert(host.ends || !next_request(&request));
	set_stream(false);
	settle();
	for (uint32_t vcpu = 0; vcpu < VCPUS; vcpu++) {
		const struct guest_cpu *guest = &world.cpus[vcpu];

		/* At its first launch, a vCPU waits for GDB. */
		assert(!guest->watches && !(guest->held && guest->was_controlled));
		assert(!guest->knows_dr0 || places[vcpu][SVA_PLACE_DR0] == guest->dr0);
	}
	return 0;
}
