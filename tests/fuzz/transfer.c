/*
 * The transfer stream's frames: any, in any order and pieces, while the host stalls and reopens it and domains end. The
 * runtime is shown a record only under that connection's ticket for that domain, and just as it was sent. Nothing is
 * served after a failure, only a ticket ends a hold, and no connection leaves a slot or the stream stuck.
 */
#include "transfer/transfer.h"
#include "control/console.h"
#include "control/control.h"
#include "control/endings.h"
#include "core_state.h"
#include "host_end.h"
#include "hypapp/events.h"
#include "hypapp/layout.h"
#include "input.h"
#include "memory.h"
#include "passthrough/messages.h"
#include "swap/swap.h"
#include "transfer/session.h"
#include "transfer/state.h"
#include "transfer/suspension.h"

enum : uint32_t {
	RING = 1 << 14,
	GUESTS = 2,
	MOST_SENT = 1 << 16,
	PERIOD = 251,
};

static const struct stream stream = {.address = FREE_ADDRESS, .size = RING};
static uint8_t sent[MOST_SENT], pattern[PERIOD + SVA_RECORD_DATA];
static struct input input;
struct sva_iommu sva_iommu;

/* Of the last connection that was accepted. */
static struct host {
	uint32_t connection;
	uint32_t queued, written; /* in sent[] */
	uint32_t seen;            /* of the output */
	uint32_t dones;
	bool has_failed;
	struct sva_ticket ticket; /* the last good one */
} host;

/* What a stand-in answers: mostly 0, which is success. */
static uint8_t luck(void)
{
	uint8_t byte = take(&input, 1);

	return byte < 192 ? 0 : byte % 4;
}

static void hear_all(void)
{
	const struct stream_header *header = stream_header(&stream);
	static uint8_t data[SVA_RECORD_DATA];
	struct frame frame;

	if (host.connection != header->accepted)
		host = (struct host){.connection = header->accepted};
	while (host.seen != header->output.added) {
		host_look(&stream, &host.seen, &frame, sizeof(frame));
		assert(!host.has_failed && frame.size <= SVA_RECORD_DATA);
		host_look(&stream, &host.seen, data, (frame.size + FRAME_ALIGNMENT - 1) & -FRAME_ALIGNMENT);
		if (frame_is_record(&frame))
			assert(memcmp(data, pattern, frame.size) == 0);
		else
			assert(frame.kind == FRAME_NONCE || (frame.kind >= FRAME_DONE && frame.kind <= FRAME_RUNNING));
		host.has_failed = frame.kind == FRAME_FAILED;
		host.dones += frame.kind == FRAME_DONE;
	}
}

static void check_as_sent(const void *bytes, uint32_t offset, uint32_t size)
{
	uint32_t start = stream_header(&stream)->input.taken + offset;

	hear_all();
	assert(!host.has_failed && start + size <= host.written && memcmp(bytes, sent + start, size) == 0);
}

static void check_ticket(enum sva_ticket_kind kind)
{
	hear_all();
	assert(!host.has_failed && host.ticket.kind == kind && host.ticket.domain == this_domain.id);
}

enum sva_status sva_ticket_nonce(void *to)
{
	memset(to, 0, SVA_DIGEST_SIZE);
	return SVA_OK;
}

enum sva_status sva_ticket_use(const struct sva_ticket *ticket)
{
	check_as_sent(ticket, sizeof(struct frame), sizeof(*ticket));
	if (ticket->signature[0] || ticket->kind < SVA_TICKET_EXPORT || ticket->kind > SVA_TICKET_COMMIT)
		return SVA_INVALID;
	if (ticket->kind == SVA_TICKET_COMMIT && domains[ticket->domain].hold != HOLD_IMPORTED)
		return SVA_DENIED;
	if (ticket->kind == SVA_TICKET_RESUME && domains[ticket->domain].hold != HOLD_EXPORTED)
		return SVA_DENIED;
	host.ticket = *ticket;
	return SVA_OK;
}

enum sva_status sva_import(struct sva_record *record)
{
	static const enum sva_status answers[] = {SVA_OK, SVA_UNBOUND, SVA_INVALID, SVA_ABSENT};
	enum sva_record_kind kind = record->head.kind;
	bool is_down = this_domain.state->phase == DOMAIN_DOWN;
	uint8_t answer = luck();

	check_ticket(SVA_TICKET_IMPORT);
	assert(record->head.size <= SVA_RECORD_DATA);
	check_as_sent(record, 0, sizeof(record->head) + record->head.size);
	assert(is_down == (kind == SVA_RECORD_DOMAIN || kind == SVA_RECORD_IMAGE));
	assert(kind == SVA_RECORD_IMAGE || this_domain.state->hold == HOLD_IMPORTING);
	return answers[answer];
}

void export_passes(void)
{
	struct sva_record *record = port_room();

	check_ticket(SVA_TICKET_EXPORT);
	if (!record)
		return;
	record->head = (struct sva_record_head){.kind = SVA_RECORD_RAM, .size = take(&input, 2) % SVA_RECORD_DATA};
	memcpy(record->data, pattern, record->head.size);
	port_send(record);
	port_say((struct frame){.kind = FRAME_DONE}, nullptr);
}

void export_finish(void)
{
	check_ticket(SVA_TICKET_EXPORT);
	if (this_domain.state->phase == DOMAIN_UP)
		this_domain.state->hold = HOLD_EXPORTED;
}

/* With no more room than it promises. */
struct sva_record *state_record(void)
{
	alignas(struct sva_record) static uint8_t bytes[sizeof(struct sva_record_head) + PIECE_SIZE];

	return (struct sva_record *)bytes;
}

enum cause state_load(void)
{
	return luck() ? CAUSE_BAD_STATE : CAUSE_NONE;
}

void console_drop_input(void)
{
}

void control_attend_to(uint32_t)
{
}

void endings_count_arrival(uint32_t)
{
}

void hypapps_serve_streams(void)
{
}

void memory_back(uint64_t)
{
}

void memory_drop_image(void)
{
}

void sched_alert(struct thread *)
{
}

void sched_make_ready(struct thread *)
{
}

void sched_poll(void)
{
}

void state_begin(void)
{
}

void suspension_reset(void)
{
}

bool endings_reported(uint32_t)
{
	return !luck();
}

bool memory_grow_image(void)
{
	return !luck();
}

bool memory_reserve(uint32_t)
{
	return !luck();
}

bool state_has_device(uint32_t slot)
{
	return slot % 2;
}

bool state_is_complete(void)
{
	return !luck();
}

uint32_t memory_units_held(uint32_t)
{
	return 1;
}

uint64_t messages_attend(void)
{
	return NEVER;
}

uint64_t swap_serve(void)
{
	return NEVER;
}

static bool run_control(void)
{
	bool was_held[1 + GUESTS];

	for (uint32_t id = 1; id <= GUESTS; id++)
		was_held[id] = domains[id].hold && domains[id].phase != DOMAIN_DOWN;

	bool worked = transfer_attend();

	hear_all();
	for (uint32_t id = 1; id <= GUESTS; id++)
		if (was_held[id] && !domains[id].hold)
			assert(host.ticket.domain == id && host.ticket.kind >= SVA_TICKET_RESUME);
	return worked;
}

/* As domain_main() does. */
static bool run_domain(uint32_t id, bool vcpus_have_retired)
{
	struct domain *domain = &domains[id];
	bool worked = true;

	core_state_enter(id, 0);
	if (domain->phase == DOMAIN_STARTING) {
		domain->ending = END_NONE;
		domain->launches++;
		domain->phase = DOMAIN_UP;
	} else if (domain->phase == DOMAIN_UP && domain->ending && vcpus_have_retired) {
		transfer_end_launch();
		domain->hold = HOLD_NONE;
		domain->phase = DOMAIN_DOWN;
	} else {
		worked = transfer_serve();
	}
	if (session.resuming == id)
		session.resumed_at = clock_now();
	hear_all();
	return worked;
}

static void queue(const void *bytes, uint32_t size)
{
	size = (uint32_t)min(size, MOST_SENT - host.queued);
	memcpy(sent + host.queued, bytes, size);
	host.queued += size;
}

static void queue_frame(uint8_t how)
{
	uint8_t kind = take(&input, 1), domain = 1 + how % GUESTS;
	struct frame frame = {.kind = kind < 128 ? kind % 10 : FRAME_DESCRIBE + kind % 7, .domain = domain};
	struct sva_ticket ticket = {.kind = SVA_TICKET_EXPORT + kind / 8 % 4, .domain = domain};
	bool is_ticket = frame.kind == FRAME_TICKET;

	frame.size = is_ticket ? sizeof(ticket) : 0;
	if (frame_is_record(&frame) && how & 2)
		frame.size = take(&input, 2) % (SVA_RECORD_DATA + 1);

	uint32_t size = (frame.size + FRAME_ALIGNMENT - 1) & -FRAME_ALIGNMENT;

	if (how >= 14)
		damage(&input, &frame, sizeof(frame));
	else if (how >= 12)
		damage(&input, &ticket, sizeof(ticket));
	queue(&frame, sizeof(frame));
	queue(is_ticket ? (const void *)&ticket : pattern + kind % PERIOD, size);
}

static bool move_bytes(uint32_t to_write, uint32_t to_take)
{
	to_write = (uint32_t)min(min(to_write, host.queued - host.written), host_room(&stream));
	host_write(&stream, sent + host.written, to_write);
	host.written += to_write;
	host_take(&stream, to_take);
	return to_write;
}

static void settle(void)
{
	for (bool worked = true; worked;) {
		worked = move_bytes(RING, RING);
		worked |= run_control();
		for (uint32_t id = 1; id <= GUESTS; id++)
			worked |= run_domain(id, true);
	}
}

static void step(void)
{
	uint8_t choice = take(&input, 1), detail = choice / 16;
	uint32_t id = 1 + detail % GUESTS;

	choice %= 16;
	if (choice == 0) {
		(detail ? host_open : host_close)(&stream);
	} else if (choice == 1 && domains[id].phase == DOMAIN_UP) {
		domain_end(id, END_EXIT, 0);
	} else if (choice == 1 && domains[id].phase == DOMAIN_DOWN && !domains[id].hold) {
		domain_start(id);
	} else if (choice < 7) {
		queue_frame(detail);
	} else if (choice < 9) {
		move_bytes(detail % 2 ? take(&input, 2) : 0, detail % 2 ? 0 : take(&input, 2));
	} else if (choice < 11) {
		run_control();
	} else if (choice < 13) {
		run_domain(id, detail & 8);
	} else {
		settle();
	}
}

[[gnu::constructor]] static void map_all(void)
{
	host_map(&stream);
	map_at(HYPAPP_PLAN_ADDRESS, sizeof(struct hypapp_plan));
	for (uint32_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = i % PERIOD;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	input = (struct input){data, size};
	core_state_reset(GUESTS, 1);
	transfer_stream = stream;
	*stream_header(&stream) = (struct stream_header){};
	session = (struct session){};
	host = (struct host){};
	domain_start(1);
	host_open(&stream);
	settle();
	while (input.left)
		step();

	host_open(&stream);
	settle();
	settle(); /* a stream that was lent comes back first */
	queue(&(struct frame){.kind = FRAME_SYNC}, sizeof(struct frame));
	settle();
	assert(host.dones == 1 && !host.has_failed);
	for (uint32_t id = 1; id <= GUESTS; id++)
		assert(domains[id].hold != HOLD_IMPORTING);
	return 0;
}
