#include "outside/nbd.h"

#include "control/notice.h"
#include "outside/nbd_protocol.h"
#include "outside/server.h"
#include "virtio/block/request.h"

#include <string.h>

enum : uint32_t {
	VIRTIO_BLK_F_FLUSH_BIT = 9,
	READ_SIZE = 1 << 20, /* of one command */
};

enum stage {
	JOB_FREE,
	JOB_READY, /* for its next command, or for its answer */
	JOB_QUEUED,
	JOB_SENT,
};

/* One request, with one command at a time. */
struct job {
	struct block_request request;
	struct nbd_request command;
	uint32_t size;
	enum stage stage;
	bool orphaned; /* by a reset of the device; only the server still knows of it */
};

enum phase {
	AWAITING_GREETING,
	AWAITING_EXPORT,
	TRANSMITTING,
	BROKEN, /* until the next connection, every request fails */
};

struct nbd {
	struct server server;
	struct job jobs[NBD_JOBS];
	uint32_t turn;
	uint32_t flushing_for; /* a value of nbd_drain: the first job is its flush */
	_Atomic uint32_t drained_for;
	bool has_written; /* since the last drain */
	struct connection {
		enum phase phase;
		uint32_t negotiated;
		struct job *sending; /* and how much of it has gone */
		uint32_t sent;
		struct job *reading; /* and how much of it is to come */
		uint32_t unread;
		uint32_t gathered;
		union {
			uint8_t bytes[NBD_GREETING_SIZE];
			struct nbd_greeting greeting;
			struct nbd_export export;
			struct nbd_reply reply;
		};
	} connection;
};

static_assert(sizeof(struct nbd) <= OUTSIDE_STATE_SIZE);

SVA_DOMAIN_PRIVATE _Atomic uint32_t nbd_drain;

static const struct nbd_settings *settings_of(const struct virtio_device *device)
{
	return window_at(device->layout->outside);
}

static struct nbd *state_of(const struct virtio_device *device)
{
	return window_at(device->layout->state);
}

static uint8_t *buffer_of(const struct virtio_device *device, const struct job *job)
{
	return window_at(settings_of(device)->buffers + (uint32_t)(job - state_of(device)->jobs) * NBD_WRITE_SIZE);
}

static void settle(struct job *job, bool failed)
{
	if (failed)
		block_request_fail(&job->request);
	if (!job->request.left)
		job->request.work = BLOCK_NO_WORK;
	job->stage = job->orphaned ? JOB_FREE : JOB_READY;
}

/* A read starts again from where it has got to. A write still has its bytes in its buffer. */
static void replay(struct nbd *nbd)
{
	nbd->connection = (struct connection){};
	for (struct job *job = nbd->jobs; job < nbd->jobs + NBD_JOBS; job++) {
		if (job->stage < JOB_QUEUED)
			continue;
		if (job->orphaned)
			job->stage = JOB_FREE;
		else
			job->stage = job->request.work == BLOCK_READ ? JOB_READY : JOB_QUEUED;
	}
}

static void break_off(struct virtio_device *device, const char *notice)
{
	struct nbd *nbd = state_of(device);

	control_notice(notice, device->slot);
	replay(nbd);
	nbd->connection.phase = BROKEN;
}

/* True when the connection's `bytes` have `size`. */
static bool gather(struct nbd *nbd, struct span input, uint32_t size)
{
	struct connection *connection = &nbd->connection;
	uint32_t part = (uint32_t)min(input.size, size - connection->gathered);

	memcpy(connection->bytes + connection->gathered, input.bytes, part);
	server_consume(&nbd->server, part);
	connection->gathered = (connection->gathered + part) % size;
	return !connection->gathered;
}

static void take_reply(struct virtio_device *device, struct nbd *nbd)
{
	const struct nbd_reply *reply = &nbd->connection.reply;
	struct job *job = &nbd->jobs[reply->cookie % NBD_JOBS];

	if (reply->magic != __builtin_bswap32(NBD_SIMPLE_REPLY_MAGIC) || job->stage != JOB_SENT ||
	    job == nbd->connection.sending) {
		break_off(device, "the server of the disk at 00:%02x.0 does not keep to NBD");
	} else if (job->request.work == BLOCK_READ && !reply->error) {
		nbd->connection.reading = job;
		nbd->connection.unread = job->size;
	} else {
		block_request_advance(&job->request, job->size);
		settle(job, reply->error);
	}
}

static bool take_data(struct virtio_device *device, struct nbd *nbd, struct span input)
{
	struct connection *connection = &nbd->connection;
	struct job *job = connection->reading;
	uint32_t size = (uint32_t)min(min(input.size, connection->unread), SVA_MAX_COPY);

	if (!job->orphaned && !chain_write(device, &job->request.chain, input.bytes, size))
		return false;
	server_consume(&nbd->server, size);
	block_request_advance(&job->request, size);
	connection->unread -= size;
	if (!connection->unread) {
		connection->reading = nullptr;
		settle(job, false);
	}
	return true;
}

static void take_greeting(struct virtio_device *device, struct nbd *nbd)
{
	if (nbd_can_negotiate(&nbd->connection.greeting))
		nbd->connection.phase = AWAITING_EXPORT;
	else
		break_off(device, "the server of the disk at 00:%02x.0 does not offer NBD's fixed newstyle handshake");
}

static void take_export(struct virtio_device *device, struct nbd *nbd)
{
	const struct nbd_export *export = &nbd->connection.export;

	if (__builtin_bswap64(export->size) < settings_of(device)->disk.size)
		break_off(device, "the disk at 00:%02x.0 is smaller than its `size`, and is not used");
	else if (!nbd_has_flags(export->flags, NBD_FLAG_SEND_FLUSH | NBD_FLAG_SEND_FUA))
		break_off(device, "the server of the disk at 00:%02x.0 cannot flush it, and is not used");
	else
		nbd->connection.phase = TRANSMITTING;
}

static void take_header(struct virtio_device *device, struct nbd *nbd, struct span input)
{
	struct connection *connection = &nbd->connection;

	if (connection->phase == AWAITING_GREETING) {
		if (gather(nbd, input, NBD_GREETING_SIZE))
			take_greeting(device, nbd);
	} else if (connection->phase == TRANSMITTING) {
		if (gather(nbd, input, sizeof(connection->reply)))
			take_reply(device, nbd);
	} else if (connection->phase == BROKEN) {
		server_consume(&nbd->server, input.size);
	} else if (gather(nbd, input, NBD_EXPORT_SIZE)) {
		take_export(device, nbd);
	}
}

/* Those of the following that return false do so when the device has stopped, or its budget is spent. */

static bool receive(struct virtio_device *device, struct nbd *nbd)
{
	for (struct span input; virtio_has_budget(device) && (input = server_input(&nbd->server)).size;) {
		virtio_spend(device, 0);
		if (!nbd->connection.reading)
			take_header(device, nbd, input);
		else if (!take_data(device, nbd, input))
			return false;
	}
	return true;
}

/* At the next start the file would be taken for another disk. */
static bool disguises_file(const struct virtio_device *device, const struct job *job)
{
	return settings_of(device)->guards_start && !job->request.position &&
	       !memcmp(buffer_of(device, job), "QFI\xfb", 4);
}

static bool prepare(struct virtio_device *device, struct nbd *nbd, struct job *job)
{
	struct block_request *request = &job->request;
	bool writes = request->work == BLOCK_WRITE;
	uint16_t transfer = writes ? NBD_CMD_WRITE : NBD_CMD_READ;
	uint16_t type = request->work == BLOCK_FLUSH ? NBD_CMD_FLUSH : transfer;
	/* A driver that cannot flush counts on each write to last. */
	uint16_t flags = writes && !virtio_has_feature(device, VIRTIO_BLK_F_FLUSH_BIT) ? NBD_CMD_FLAG_FUA : 0;

	job->size = (uint32_t)min(request->left, writes ? NBD_WRITE_SIZE : READ_SIZE);
	if (writes && !chain_read(device, &request->chain, buffer_of(device, job), job->size))
		return false;
	job->command = (struct nbd_request){
		.magic = __builtin_bswap32(NBD_REQUEST_MAGIC),
		.flags = __builtin_bswap16(flags),
		.type = __builtin_bswap16(type),
		.cookie = (uint64_t)(job - nbd->jobs),
		.offset = job->size ? __builtin_bswap64(request->position) : 0,
		.length = __builtin_bswap32(job->size),
	};
	job->stage = JOB_QUEUED;
	if (writes)
		nbd->has_written = true;
	if (writes && disguises_file(device, job)) {
		control_notice("refused to let a guest make the raw disk at 00:%02x.0 look like qcow2; "
			       "to allow it, write format = \"raw\"",
			       device->slot);
		settle(job, true);
	}
	return true;
}

static bool advance(struct virtio_device *device, struct nbd *nbd, struct job *job)
{
	if (job->stage == JOB_READY && (job->request.left || job->request.work == BLOCK_FLUSH) &&
	    !prepare(device, nbd, job))
		return false;
	if (job->stage == JOB_QUEUED && nbd->connection.phase == BROKEN)
		settle(job, true);
	if (job->stage != JOB_READY)
		return true;
	if (!block_request_answer(device, &job->request))
		return false;
	job->stage = JOB_FREE;
	return true;
}

static bool has_orphans(const struct nbd *nbd)
{
	for (const struct job *job = nbd->jobs; job < nbd->jobs + NBD_JOBS; job++)
		if (job->stage != JOB_FREE && job->orphaned)
			return true;
	return false;
}

/* New requests wait for the orphans, whose writes could otherwise land on top of theirs. */
static void run_jobs(struct virtio_device *device, struct nbd *nbd)
{
	bool may_open = !has_orphans(nbd) && !nbd_drain;

	for (uint32_t number = 0; number < NBD_JOBS && virtio_has_budget(device);) {
		struct job *job = &nbd->jobs[number];

		if (!advance(device, nbd, job))
			return;
		if (job->stage == JOB_FREE && may_open) {
			may_open = block_request_open(device, &job->request, &settings_of(device)->disk, number);
			job->stage = may_open ? JOB_READY : JOB_FREE;
			job->orphaned = false;
		}
		number += job->stage != JOB_READY;
	}
}

/* The flush is an orphan. If a new connection or a reset frees it undone, it is made again. */
static OUT_OF_LINE void drain(struct virtio_device *device, struct nbd *nbd, uint32_t number)
{
	struct job *flush = &nbd->jobs[0];

	for (const struct job *job = nbd->jobs; job < nbd->jobs + NBD_JOBS; job++)
		if (job->stage != JOB_FREE)
			return;
	if (nbd->flushing_for == number && flush->request.work == BLOCK_NO_WORK) {
		if (flush->request.status != VIRTIO_BLK_S_OK)
			return;
		nbd->has_written = false;
	}
	if (!nbd->has_written) {
		nbd->drained_for = number;
		return;
	}
	nbd->flushing_for = number;
	*flush = (struct job){.request = {.work = BLOCK_FLUSH}, .orphaned = true};
	prepare(device, nbd, flush);
}

/* Sends more of a message that is `size` bytes from `start` on. True once it has all gone. */
static bool send_part(struct virtio_device *device, struct nbd *nbd, uint32_t *sent, uint32_t start, const void *bytes,
		      uint32_t size)
{
	for (uint32_t part = 1; part && *sent < start + size; *sent += part) {
		part = server_send(&nbd->server, (const uint8_t *)bytes + (*sent - start), start + size - *sent);
		virtio_spend(device, part);
	}
	return *sent >= start + size;
}

static struct job *next_to_send(struct nbd *nbd)
{
	for (uint32_t tried = 0; tried < NBD_JOBS; tried++) {
		struct job *job = &nbd->jobs[nbd->turn++ % NBD_JOBS];

		if (job->stage == JOB_QUEUED) {
			job->stage = JOB_SENT;
			nbd->connection.sent = 0;
			return job;
		}
	}
	return nullptr;
}

static void send(struct virtio_device *device, struct nbd *nbd)
{
	struct connection *connection = &nbd->connection;

	if (connection->phase == AWAITING_EXPORT)
		send_part(device, nbd, &connection->negotiated, 0, nbd_negotiation, sizeof(nbd_negotiation) - 1);
	while (connection->phase == TRANSMITTING &&
	       (connection->sending || (connection->sending = next_to_send(nbd)))) {
		struct job *job = connection->sending;
		uint32_t data_size = job->request.work == BLOCK_WRITE ? job->size : 0;

		if (!send_part(device, nbd, &connection->sent, 0, &job->command, sizeof(job->command)) ||
		    !send_part(device, nbd, &connection->sent, sizeof(job->command), buffer_of(device, job), data_size))
			return;
		connection->sending = nullptr;
	}
}

void nbd_serve(struct virtio_device *device)
{
	struct nbd *nbd = state_of(device);

	nbd->server.address = &settings_of(device)->server;
	if (server_connect(&nbd->server))
		replay(nbd);
	/* Also when the budget is spent, so that the server has work meanwhile. */
	if (receive(device, nbd))
		run_jobs(device, nbd);

	uint32_t number = nbd_drain;

	if (UNLIKELY(number))
		drain(device, nbd, number);
	send(device, nbd);
	server_flush(&nbd->server, device);
}

void nbd_reset(struct virtio_device *device)
{
	struct nbd *nbd = state_of(device);

	for (struct job *job = nbd->jobs; job < nbd->jobs + NBD_JOBS; job++) {
		job->orphaned = true;
		if (job->stage != JOB_SENT)
			job->stage = JOB_FREE;
	}
}

/* A device that its driver has stopped is not served, so it can neither flush nor hear of a write that is under way. */
bool nbd_is_drained(const struct device_layout *layout, bool running)
{
	const struct nbd *nbd = window_at(layout->state);

	if (running)
		return nbd->drained_for == nbd_drain;
	return !has_orphans(nbd);
}
