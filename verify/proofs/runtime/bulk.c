/* The bulk disk, with any arguments, from any domain, and with a drive that answers anything. */
#include "model/small_machine.h"

SHRINK(ATA_POLLS, 2);
OPTION("--unwind 4");

#include "bulk/disk.c"

struct self self;
static uint32_t accesses;

static void reach(uint16_t port)
{
	check(bulk_port && (uint16_t)(port - bulk_port) < 8, "only the drive that the bundle names is touched");
	check(self.thread->domain == SVA_CONTROL_DOMAIN, "only for the control domain");
	accesses++;
}

uint8_t inb(uint16_t port)
{
	reach(port);
	return any(uint8_t);
}

void outb(uint16_t port, uint8_t value)
{
	uint16_t offset = port - bulk_port;

	reach(port);
	check(implies(offset == 7, value == 0xc4 || value == 0xc5 || value == 0xc6), "each command is one for PIO");
	check(implies(offset == 6, !(value & 0x10)), "the channel's other drive is never selected");
}

static void copy(uint16_t port, uintptr_t address, size_t count)
{
	reach(port);
	check(port == bulk_port, "the core's bytes go to the data register alone");
	check(count <= 2048 && address + 4 * count <= 1ULL << 32, "a copy is short, and stays in the window");
}

void insl(uint16_t port, uintptr_t to, size_t count)
{
	copy(port, to, count);
}

void outsl(uint16_t port, uintptr_t from, size_t count)
{
	copy(port, from, count);
}

PROOF(sva_bulk_transfer)
{
	struct thread thread = {.domain = any(uint32_t)};

	self.thread = &thread;
	havoc(bulk_port);

	enum sva_status status = bulk_transfer(any(uint32_t), any(uint32_t), any(uint32_t), any(uint8_t));

	check(status == SVA_OK || status == SVA_BUSY || !accesses, "a refusal touches nothing");
}
