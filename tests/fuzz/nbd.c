/*
 * The NBD client, over vsock, between a guest that resets its device and a server that answers in any order and in any
 * pieces, fails commands, restarts, lacks features, or sends nonsense. Short of nonsense, no read is stale, no write
 * that was answered is lost, nothing is used that was not offered, and every request gets its answer.
 */
#include <assert.h>
#include <endian.h>
#include <string.h>
#include <sys/mman.h>

#include "control/control.h"
#include "control/notice.h"
#include "input.h"
#include "outside/nbd.h"
#include "outside/settings.h"
#include "virtio/block/request.h"
#include "virtio/vsock/vsock.h"

enum {
	AREAS = 10, /* of the disk; each has one request at a time */
	SMALL_AREA = 2048,
	DISK_SIZE = (AREAS - 1) * SMALL_AREA + NBD_WRITE_SIZE + 1024, /* the last takes two commands to write */
	LAP = 1 << 17,
	SERVER_PORT = 7,
	SERVER_WINDOW = 100000,
	REQUEST_SIZE = 28,
	NEGOTIATION_SIZE = 20,
	MOST_ROUNDS = 1000,
};

/* What a server may lack, each with the bit that stands for it in its flags. */
enum {
	FIXED_NEWSTYLE = 1,
	NO_ZEROES = 2,
	SEND_FLUSH = 4,
	SEND_FUA = 8,
	NEWSTYLE = 16, /* has a magic number instead */
};

static struct memory {
	struct nbd_settings settings;
	alignas(64) uint8_t state[OUTSIDE_STATE_SIZE];
	struct {
		struct channel_ring ring;
		uint8_t records[LAP + CHANNEL_MAX_RECORD + sizeof(struct channel_record)];
	} rings[2];
	uint8_t buffers[NBD_JOBS][NBD_WRITE_SIZE];
} *memory;

struct area {
	enum block_work posted;
	bool opened, known, may_fail;
	uint8_t value, new_value; /* of all its bytes */
	uint32_t moved;
};

struct command {
	uint16_t type;
	uint64_t cookie, offset;
	uint32_t length;
};

static struct world {
	struct area areas[AREAS];
	uint32_t area_of_chain[NBD_JOBS];
	uint32_t lacks;
	bool nonsense;
} world;

static struct server {
	bool connected, negotiated;
	uint32_t epoch, port, received, sent, send_limit;
	uint32_t inbox_size, outbox_size, outbox_sent, command_count;
	struct command commands[NBD_JOBS];
} server;

static uint8_t disk[DISK_SIZE], inbox[2 * NBD_WRITE_SIZE], outbox[2 * DISK_SIZE], written[NBD_JOBS][NBD_WRITE_SIZE];
struct sva_system sva_system = {.tsc_hz = 1000000};
static uint64_t now;
static struct channel far_end;
static struct device_layout layout;
static struct virtio_device device = {.layout = &layout};

static uint32_t size_of_area(uint32_t area)
{
	return area + 1 < AREAS ? SMALL_AREA : DISK_SIZE - area * SMALL_AREA;
}

static bool all_are(const uint8_t *bytes, uint32_t size, uint8_t value)
{
	return bytes[0] == value && !memcmp(bytes, bytes + 1, size - 1);
}

/* The guest. */

bool block_request_open(struct virtio_device *, struct block_request *request, const struct block_disk *,
			uint32_t number)
{
	for (uint32_t index = 0; index < AREAS; index++) {
		struct area *area = &world.areas[index];

		if (!area->posted || area->opened)
			continue;
		area->opened = true;
		area->moved = 0;
		world.area_of_chain[number] = index;
		*request = (struct block_request){.chain.number = number,
						  .position = (uint64_t)index * SMALL_AREA,
						  .left = area->posted == BLOCK_FLUSH ? 0 : size_of_area(index),
						  .work = area->posted};
		return true;
	}
	return false;
}

static struct area *move(const struct chain *chain, uint32_t size, enum block_work work)
{
	uint32_t index = world.area_of_chain[chain->number];
	struct area *area = &world.areas[index];

	area->moved += size;
	assert(area->opened && area->posted == work && area->moved <= size_of_area(index));
	device.budget -= (int32_t)size;
	return area;
}

bool chain_read(struct virtio_device *, struct chain *chain, void *to, uint32_t size)
{
	memset(to, move(chain, size, BLOCK_WRITE)->new_value, size);
	return true;
}

bool chain_write(struct virtio_device *, struct chain *chain, const void *from, uint32_t size)
{
	const struct area *area = move(chain, size, BLOCK_READ);

	assert(world.nonsense || !area->known || all_are(from, size, area->value));
	return true;
}

bool block_request_answer(struct virtio_device *, struct block_request *request)
{
	uint32_t index = world.area_of_chain[request->chain.number];
	struct area *area = &world.areas[index];
	bool ok = request->status == VIRTIO_BLK_S_OK;

	assert(area->opened && (ok || area->may_fail || world.lacks || world.nonsense));
	assert(!ok || area->posted == BLOCK_FLUSH || area->moved == size_of_area(index));
	if (area->posted == BLOCK_WRITE) {
		assert(!ok || world.nonsense ||
		       all_are(disk + (size_t)index * SMALL_AREA, area->moved, area->new_value));
		area->known = ok;
		area->value = area->new_value;
	}
	*area = (struct area){.known = area->known, .value = area->value, .new_value = area->new_value};
	return true;
}

static void reset_device(void)
{
	nbd_reset(&device);
	for (struct area *area = world.areas; area < world.areas + AREAS; area++) {
		area->known &= area->posted != BLOCK_WRITE;
		area->posted = BLOCK_NO_WORK;
		area->opened = false;
	}
}

/* The server. */

static void put(const void *bytes, uint32_t size)
{
	if (server.outbox_sent == server.outbox_size)
		server.outbox_sent = server.outbox_size = 0;
	if (size > sizeof(outbox) - server.outbox_size) {
		memmove(outbox, outbox + server.outbox_sent, server.outbox_size -= server.outbox_sent);
		server.outbox_sent = 0;
	}
	size = (uint32_t)min(size, sizeof(outbox) - server.outbox_size);
	memcpy(outbox + server.outbox_size, bytes, size);
	server.outbox_size += size;
}

static bool send_packet(uint16_t op, const uint8_t *payload, uint32_t size)
{
	struct vsock_header header = {.src_port = SERVER_PORT,
				      .dst_port = server.port,
				      .len = size,
				      .op = op,
				      .buf_alloc = SERVER_WINDOW,
				      .fwd_cnt = server.received};
	struct channel_record *record = channel_reserve(&far_end, sizeof(header) + size);

	if (!record)
		return false;
	memcpy(channel_bytes(record), &header, sizeof(header));
	memcpy(channel_bytes(record) + sizeof(header), payload, size);
	channel_commit(&far_end, record, sizeof(header) + size, server.epoch);
	return true;
}

static void transmit(uint32_t size)
{
	size = (uint32_t)min(min(size, server.outbox_size - server.outbox_sent), server.send_limit - server.sent);
	if (server.connected &&
	    send_packet(size ? VSOCK_OP_RW : VSOCK_OP_CREDIT_UPDATE, outbox + server.outbox_sent, size)) {
		server.outbox_sent += size;
		server.sent += size;
	}
}

/* Returns the size of the message at the start of the inbox, or 0 if it is not whole. */
static uint32_t parse(void)
{
	struct __attribute__((packed)) {
		uint32_t magic;
		uint16_t flags, type;
		uint64_t cookie, offset;
		uint32_t length;
	} wire;

	if (world.nonsense)
		return server.inbox_size;
	if (!server.negotiated && server.inbox_size >= NEGOTIATION_SIZE) {
		assert(!(world.lacks & (NEWSTYLE | inbox[3])));
		put(&(uint64_t){htobe64(DISK_SIZE)}, 8);
		put(&(uint16_t){htobe16(1 | ((SEND_FLUSH | SEND_FUA) & ~world.lacks))}, 2);
		server.negotiated = true;
		return NEGOTIATION_SIZE;
	}
	if (server.inbox_size < REQUEST_SIZE)
		return 0;
	memcpy(&wire, inbox, sizeof(wire));

	struct command command = {be16toh(wire.type), wire.cookie, be64toh(wire.offset), be32toh(wire.length)};
	uint32_t data_size = command.type == 1 ? command.length : 0;

	assert(be32toh(wire.magic) == 0x25609513 && command.offset + command.length <= DISK_SIZE);
	assert(!(command.type == 3 && world.lacks & SEND_FLUSH) && !(wire.flags && world.lacks & SEND_FUA));
	if (server.inbox_size < REQUEST_SIZE + data_size)
		return 0;
	assert(server.command_count < NBD_JOBS);
	memcpy(written[command.cookie], inbox + REQUEST_SIZE, data_size);
	server.commands[server.command_count++] = command;
	return REQUEST_SIZE + data_size;
}

static void take_packet(struct channel_record *record)
{
	const struct vsock_header *header = (const struct vsock_header *)channel_bytes(record);

	if (header->op == VSOCK_OP_REQUEST) {
		server = (struct server){.connected = true, .epoch = record->epoch, .port = header->src_port};
		send_packet(VSOCK_OP_RESPONSE, outbox, 0);
		put(world.lacks & NEWSTYLE ? "NBDMAGIC\0\0\x42\x02\x81\x86\x12\x53" : "NBDMAGICIHAVEOPT", 16);
		put(&(uint16_t){htobe16((FIXED_NEWSTYLE | NO_ZEROES) & ~world.lacks)}, 2);
	}
	if (!server.connected || header->src_port != server.port)
		return;
	server.send_limit = header->fwd_cnt + header->buf_alloc;
	memcpy(inbox + server.inbox_size, header + 1, header->len);
	server.inbox_size += header->len;
	server.received += header->len;
	for (uint32_t size; (size = parse());)
		memmove(inbox, inbox + size, server.inbox_size -= size);
}

static void receive(void)
{
	for (struct channel_record *record; (record = channel_peek(&far_end)); channel_take(&far_end, record))
		if (record->epoch == channel_epoch(&far_end))
			take_packet(record);
}

static void execute(uint32_t choice, bool fails)
{
	if (!server.command_count)
		return;

	struct command command = server.commands[choice % server.command_count];

	server.commands[choice % server.command_count] = server.commands[server.command_count - 1];
	server.command_count--;
	world.areas[world.area_of_chain[command.cookie]].may_fail |= fails;
	put((uint32_t[]){htobe32(0x67446698), fails}, 8);
	put(&command.cookie, sizeof(command.cookie));
	if (!fails && command.type == 0)
		put(disk + command.offset, command.length);
	if (!fails && command.type == 1)
		memcpy(disk + command.offset, written[command.cookie], command.length);
}

static void hang_up(bool restarts)
{
	if (restarts || !server.connected || !send_packet(VSOCK_OP_RST, outbox, 0)) {
		channel_close(&far_end);
		channel_open(&far_end);
	}
	server = (struct server){};
}

static void serve(int32_t budget)
{
	now += sva_system.tsc_hz;
	device.budget = budget;
	nbd_serve(&device);
}

static void step(struct input *input)
{
	uint8_t choice = take(input, 1) % 32, operand = take(input, 1);
	struct area *area = &world.areas[operand == UINT8_MAX ? AREAS - 1 : operand % (AREAS - 1)];

	if (choice < 8 && !area->posted) {
		area->posted = BLOCK_READ + choice % 3;
		area->new_value++;
	} else if (choice < 15) {
		serve(1 + operand * operand * 32);
	} else if (choice < 19) {
		receive();
	} else if (choice < 23) {
		execute(operand, operand > 240);
	} else if (choice < 29) {
		transmit(choice % 2 ? operand : operand * 256);
	} else if (choice == 29) {
		hang_up(operand % 2);
		if (operand >= 240)
			world.lacks |= 1U << operand % 5;
	} else if (choice == 30) {
		reset_device();
	} else if (operand < 32) {
		world.nonsense = true;
		while (operand--)
			put(&(uint8_t){take(input, 1)}, 1);
	}
}

static bool has_requests(void)
{
	for (const struct area *area = world.areas; area < world.areas + AREAS; area++)
		if (area->posted)
			return true;
	return false;
}

void control_notice(const char *, uint32_t)
{
	assert(world.lacks || world.nonsense);
}

uint64_t sim_read_tsc(void)
{
	return now;
}

void control_attend_to(uint32_t)
{
}

void virtio_signal(uint32_t, uint32_t)
{
}

void virtio_serve_by(const struct virtio_device *, uint64_t)
{
}

[[gnu::constructor]] static void map_memory(void)
{
	memory = mmap(nullptr, sizeof(*memory), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	assert(memory != MAP_FAILED);
	layout = (struct device_layout){.state = (uintptr_t)memory->state, .outside = (uintptr_t)&memory->settings};
	far_end = (struct channel){&memory->rings[0].ring, &memory->rings[1].ring, LAP, 0, 0};
	memory->settings = (struct nbd_settings){
		.disk.size = DISK_SIZE,
		.server = {.channel = {far_end.in, far_end.out, LAP, 0, 0}, .port = SERVER_PORT},
		.buffers = (uintptr_t)memory->buffers,
	};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = {data, size};

	now = 0;
	memset(memory->state, 0, sizeof(memory->state));
	memory->rings[0].ring = memory->rings[1].ring = (struct channel_ring){};
	world = (struct world){};
	server = (struct server){};
	channel_open(&far_end);
	while (input.left)
		step(&input);
	for (int round = 0; has_requests() && !world.nonsense; round++) {
		assert(round < MOST_ROUNDS);
		serve(INT32_MAX);
		receive();
		execute(0, false);
		transmit(VSOCK_MAX_PAYLOAD);
	}
	return 0;
}
