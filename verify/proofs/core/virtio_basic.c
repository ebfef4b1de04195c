/* The chains' wrappers with the entropy device, the balloon and the console, against what runtime/chains.c proves. */
#include "virtio_world.h"

SHRINK(PARCEL_SIZE, 4);
SHRINK(MOST_FOR_A_REQUEST, 4);
OPTION("--unwind 3");
UNWIND(balloon_serve, 1, 5);

#include "any_piece.h"

#include "virtio/basic/balloon.c"
#include "virtio/basic/entropy.c"
#include "virtio/basic/terminal.c"
#include "virtio/chain.c"

struct sva_chain sva_chain;
static struct virtio_device the_device = {.layout = layouts};
static uint32_t opens_left = 1, releases_left = 1, unreclaimed;
static bool has_stumbled, has_slept, has_polled;

/* At most once a call has to be made again, or a copy is short. */
static bool stumbles(void)
{
	bool now = !has_stumbled && either();

	has_stumbled |= now;
	return now;
}

static int32_t any_failure(void)
{
	return stumbles() ? either() ? SVA_UNBOUND : SVA_BUSY : SVA_DENIED;
}

enum sva_status sva_chain_open(uint32_t, uint32_t chain, uint32_t queue, uint32_t)
{
	check(chain < SVA_MAX_CHAINS && queue < SVA_MAX_QUEUES, "the chain and the queue exist");
	if (!opens_left || either())
		return either() ? SVA_ABSENT : any_failure();
	opens_left--;
	havoc(sva_chain);
	assume(sva_chain.readable <= 8 && sva_chain.descriptors <= SVA_MAX_DESCRIPTORS);
	return SVA_OK;
}

static int32_t any_copy(uint32_t size)
{
	return either() ? any_failure() : (int32_t)(size > 1 && stumbles() ? size - 1 : size);
}

int32_t sva_chain_read(uint32_t, uint32_t, void *to, uint32_t size)
{
	check(size && __CPROVER_w_ok(to, size), "a read fits its buffer");
	if (size == sizeof(struct virtio_console_control))
		havoc(*(struct virtio_console_control *)to);
	return any_copy(size);
}

int32_t sva_chain_write(uint32_t, uint32_t, const void *from, uint32_t size)
{
	check(size && __CPROVER_r_ok(from, size), "a write stays in its buffer");
	return any_copy(size);
}

int32_t sva_chain_release(uint32_t, uint32_t)
{
	if (!releases_left || either())
		return SVA_INVALID;
	releases_left--;
	unreclaimed = either();
	return unreclaimed ? any(uint16_t) : either() ? SVA_ABSENT : any_failure();
}

enum sva_status sva_chain_close(uint32_t, uint32_t)
{
	return either() ? SVA_OK : any_failure();
}

int32_t sva_queue_publish(uint32_t, uint32_t)
{
	return either() ? either() : any_failure();
}

void memory_back(uint64_t)
{
	has_slept = true;
}

void sched_poll(void)
{
	has_polled = true;
}

void memory_wait_for_shootdown(void)
{
	has_slept = true;
}

void memory_reclaim(uint32_t)
{
	has_slept = true;
	unreclaimed--;
}

bool vcpu_obey_pause(void)
{
	return either();
}

void virtio_serve_by(const struct virtio_device *, uint64_t)
{
}

uint32_t chipset_console_read(uint8_t *bytes, uint32_t most)
{
	check(__CPROVER_w_ok(bytes, most), "input fits its buffer");
	return any_below(most + 1);
}

uint32_t chipset_console_write(const uint8_t *bytes, uint32_t most)
{
	check(!most || __CPROVER_r_ok(bytes, most), "output stays in its buffer");
	return any_below(most + 1);
}

static void begin(void)
{
	any_devices();
	the_device.budget = 4097; /* for two steps */
}

static void finish(void)
{
	check(has_slept == (chain_waits != 0) && has_polled == has_slept,
	      "every long step is counted, and lets others run");
}

PROOF(virtio_entropy)
{
	begin();
	entropy_serve(&the_device);
	chain_publish(&the_device, 0);
	finish();
}

PROOF(virtio_balloon)
{
	begin();
	balloon_reset();
	report.is_open = either();
	balloon_serve(&the_device, 1U << any_below(SVA_MAX_QUEUES));
	finish();
	check(!unreclaimed, "every unit that is released comes back");
	check(!report.is_open || !virtio_has_budget(&the_device), "a report is left open only to go on later");
}

static bool is_valid(struct parcel parcel)
{
	return parcel.start <= parcel.end && parcel.end <= PARCEL_SIZE;
}

static void any_terminal(void)
{
	begin();
	havoc(terminal);
	terminal.is_sending = false;
	terminal.owed = either() ? BIT(VIRTIO_CONSOLE_PORT_ADD) : 0;
	assume(is_valid(terminal.input) && is_valid(terminal.output));
}

PROOF(virtio_console)
{
	any_terminal();
	if (either())
		terminal_reset();
	the_device.budget = 1;
	havoc(the_device.features);
	terminal_serve(&the_device);
	finish();
	check(is_valid(terminal.input) && is_valid(terminal.output), "the parcels stay in their buffers");
}

PROOF(virtio_console_port)
{
	const struct virtio_console_control ready = {.event = VIRTIO_CONSOLE_DEVICE_READY, .value = 1};

	any_terminal();
	terminal_reset();
	take_message(ready);
	check(terminal.owed == BIT(VIRTIO_CONSOLE_PORT_ADD), "a driver that is ready hears of the port");
	terminal.owed = 0;
	take_message(ready);
	check(!terminal.owed, "a port that exists is not added again");
}

PROOF(virtio_basic_carry)
{
	any_terminal();
	terminal_carry(&loaded);
	check(is_valid(terminal.input) && is_valid(terminal.output), "they do so also after a fault");
	balloon_carry(&loaded);
	check_loaded(!report.is_open || report.chain.queue < SVA_MAX_QUEUES);
}
