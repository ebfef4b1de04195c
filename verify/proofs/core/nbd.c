/* The NBD client with one job, in any state, and any bytes from its server. Each use of a chain spends the budget. */
SHRINK(NBD_JOBS, 1);
SHRINK(NBD_WRITE_SIZE, 4);
OPTION("--unwind 3");
UNWIND(run_jobs, 0, 3);
UNWIND(send, 0, 3);

#include "machine.h"

#include "outside/server.h"
#include "virtio/block/request.h"

#include <string.h>

static struct nbd_settings settings = {.buffers = 8};
static uint8_t arrived[24], buffers[1][4];
static uint32_t open_chains;
static void *own_state(void);

static struct span any_input(void)
{
	return (struct span){arrived, any_below(sizeof(arrived) + 1)};
}

static uint32_t send_some(const void *bytes, uint32_t size)
{
	check(__CPROVER_r_ok(bytes, size), "what is sent exists");
	return either() ? size : 0;
}

#undef memcmp
#undef memcpy
#define memcmp(a, b, size)               any(int)
#define memcpy(to, from, size)           take_any(to, size)
#define server_connect(server)           either()
#define server_input(server)             any_input()
#define server_consume(server, size)     (void)0
#define server_send(server, bytes, size) send_some(bytes, size)
#define server_flush(server, device)     (void)0
#define virtio_spend(own, bytes)         ((own)->budget = 0)
#define window_at(address) \
	((address) == 1 ? (void *)&settings : (address) == 2 ? own_state() : (void *)buffers[(address) / 4 - 2])

static void take_any(const uint8_t *to, uint32_t size);

#include "outside/nbd.c"

static struct nbd state;
static const struct device_layout layout = {.outside = 1, .state = 2};
static struct virtio_device device = {.layout = &layout, .budget = 1};

static void *own_state(void)
{
	return &state;
}

/* The harness starts with any bytes there. */
static void take_any(const uint8_t *to, uint32_t size)
{
	check(to - state.connection.bytes + size <= sizeof(state.connection.bytes), "a header fits its place");
}

void control_notice(const char *, uint32_t)
{
}

bool block_request_open(struct virtio_device *own, struct block_request *request, const struct block_disk *,
			uint32_t number)
{
	check(!(open_chains >> number & 1), "a chain's number is free");
	if (either())
		return false;
	request->chain.number = (uint16_t)number;
	request->work = (enum block_work)any_below(BLOCK_FLUSH + 1);
	request->left = request->work == BLOCK_READ || request->work == BLOCK_WRITE ? any(uint32_t) : 0;
	open_chains |= 1U << number;
	own->budget = 0;
	return true;
}

static bool use(const struct chain *chain)
{
	check(open_chains >> chain->number & 1, "only an open chain is used");
	return either();
}

bool block_request_answer(struct virtio_device *, struct block_request *request)
{
	check(!request->left && request->work != BLOCK_FLUSH, "nothing is answered before the server has done it");
	if (!use(&request->chain))
		return false;
	open_chains &= ~(1U << request->chain.number);
	return true;
}

bool chain_read(struct virtio_device *, struct chain *chain, void *to, uint32_t size)
{
	check(to == buffers[chain->number] && size <= sizeof(buffers[0]), "a write fits its own buffer");
	return use(chain);
}

bool chain_write(struct virtio_device *, struct chain *chain, const void *from, uint32_t size)
{
	check(__CPROVER_r_ok(from, size) && size <= state.jobs[chain->number].request.left, "a read fits its request");
	return use(chain);
}

static bool job_is_valid(uint32_t number)
{
	const struct job *job = &state.jobs[number];
	const struct connection *connection = &state.connection;
	bool writes = job->request.work == BLOCK_WRITE, reads = job->request.work == BLOCK_READ;
	bool has_command = job->stage >= JOB_QUEUED;

	if ((open_chains >> number & 1) != (job->stage != JOB_FREE && !job->orphaned))
		return false;
	if (connection->reading == job)
		return job->stage == JOB_SENT && reads && job->request.chain.number == number && connection->unread &&
		       connection->unread <= job->request.left && connection->sending != job;
	if (job->stage == JOB_FREE)
		return connection->sending != job;
	return (uint32_t)job->stage <= JOB_SENT && job->request.chain.number == number &&
	       implies(connection->sending == job, job->stage == JOB_SENT) &&
	       implies(job->orphaned,
		       job->stage == JOB_SENT || (job->stage == JOB_QUEUED && job->request.work == BLOCK_FLUSH)) &&
	       implies(job->stage == JOB_SENT, connection->phase == TRANSMITTING) &&
	       implies(has_command, job->size <= job->request.left && implies(writes, job->size <= NBD_WRITE_SIZE) &&
					    implies(reads, job->size)) &&
	       (reads || writes || !job->request.left);
}

static bool is_valid(void)
{
	const struct connection *connection = &state.connection;
	uint32_t after_greeting = connection->phase == AWAITING_EXPORT ? NBD_EXPORT_SIZE : sizeof(connection->reply);
	uint32_t header_size = connection->phase == AWAITING_GREETING ? NBD_GREETING_SIZE : after_greeting;

	return job_is_valid(0) && connection->gathered < header_size && (uint32_t)connection->phase <= BROKEN &&
	       implies(connection->reading, connection->phase == TRANSMITTING);
}

static struct job *any_job_or_none(void)
{
	return either() ? nullptr : &state.jobs[0];
}

static void any_client(void)
{
	havoc(state);
	havoc(open_chains);
	havoc(settings.disk.size);
	havoc(settings.guards_start);
	state.jobs[0].orphaned = either();
	state.connection.reading = any_job_or_none();
	state.connection.sending = any_job_or_none();
	assume(is_valid());
}

PROOF(nbd_receive)
{
	any_client();
	receive(&device, &state);
	check(is_valid(), "no request is lost, whatever the server says");
}

PROOF(nbd_jobs)
{
	any_client();
	run_jobs(&device, &state);
	check(is_valid(), "no request is lost");
}

/* Without a budget: each step that one would allow is proved above. */
PROOF(nbd_connect_send_and_reset)
{
	any_client();
	device.budget = 0;
	nbd_serve(&device);
	check(is_valid(), "no request is lost with a connection");
	nbd_reset(&device);
	open_chains = 0;
	check(is_valid(), "no chain outlasts a reset");
}

PROOF(nbd_drain)
{
	any_client();
	state.has_written = either();
	nbd_drain = state.drained_for + 1;
	drain(&device, &state, nbd_drain);
	check(is_valid(), "its own flush is a job like any other");
	if (nbd_is_drained(&layout, true))
		check(state.jobs[0].stage == JOB_FREE && !state.has_written, "a drained disk has nothing left to do");
}
