/*
 * What each address space maps, at a watched address that stands for all. Page tables are replaced by their meaning,
 * which boot_tables.c proves: a space has a page of its own there, or shares another's subtree.
 */
#include "model/small_machine.h"

#include "model/boot_world.h"

#include "spaces.h"

#define tables_entry(root, address, level) tables_entry_with(root, address, level, MAP_TABLE)

#include "spaces.c"

SHRINK(SVA_MAX_DEVICES, 2);
UNWIND(build_ept, 0, 3);
UNWIND(spaces_add_thread, 1, 3);
UNWIND(spaces_add_region, 1, 3);
UNWIND(add_peers, 0, 2);
SHRINK(SVA_MAX_DOMAINS, 3);

enum {
	PAGES = 14,
	NONE = PAGES
};

struct thread threads[SVA_MAX_THREADS];
struct domain domains[SVA_MAX_DOMAINS];
uint32_t thread_count, frame_count;
struct frame *frames;
uint64_t boot_high_pointers[512];

static uint64_t pool[PAGES], watched, scratch_entry;
static uint32_t pages_taken;
static struct {
	uint64_t entry; /* without an address for a page from the pool */
	bool shares;
	uint32_t source;
} spaces[PAGES];

static uint32_t index_of(const uint64_t *root)
{
	return __CPROVER_POINTER_OFFSET(root) / sizeof(pool[0]);
}

void *pool_take_page(void)
{
	return &pool[pages_taken++];
}

uint64_t *tables_entry_with(uint64_t *root, uint64_t address, enum table_level level, uint64_t link_flags)
{
	if (level != LEVEL_PAGE || address != watched ||
	    watched - EPT_DIRECTORY_BASE < BINDINGS_BASE - EPT_DIRECTORY_BASE)
		return &scratch_entry;
	return &spaces[index_of(root)].entry;
}

static void map(uint64_t *root, uint64_t entry)
{
	check(!spaces[index_of(root)].shares, "nothing private is put into a shared subtree");
	spaces[index_of(root)].entry = entry;
}

void tables_map(uint64_t *root, const void *start, const void *end, uint64_t physical, uint64_t flags)
{
	if (watched >= (uintptr_t)start && watched < (uintptr_t)end)
		map(root, (physical + (watched - (uintptr_t)start)) | flags);
}

void tables_populate(uint64_t *root, uint64_t start, uint64_t end)
{
	if (start < end && watched >= (start & -PAGE_SIZE) && watched < end)
		map(root, MAP_DATA);
}

void tables_share(uint64_t *root, uint64_t *from, uint64_t address, enum table_level level)
{
	if (watched >> level != address >> level || root == from)
		return;
	spaces[index_of(root)].shares = true;
	spaces[index_of(root)].source = index_of(from);
}

/* boot_monitor.c */
void monitor_load(uint64_t *space)
{
	tables_populate(space, MONITOR_AREA, MONITOR_AREA + PAGE_SIZE);
}

uint64_t read_cr3(void)
{
	return 0;
}

void write_cr3(uint64_t value)
{
}

/* The space that made the page, or NONE. */
static uint32_t maker(uint32_t space)
{
	for (int i = 0; i < 2; i++)
		space = spaces[space].shares ? spaces[space].source : space;
	return spaces[space].entry ? space : NONE;
}

static bool is_in(uint64_t start, uint64_t size)
{
	return watched - start < size;
}

static uint32_t add_thread(uint64_t *domain_space, uint32_t domain, int32_t vcpu)
{
	uint32_t space = domain_space && vcpu == NO_VCPU ? index_of(domain_space) : pages_taken;
	const struct thread *thread = spaces_add_thread(domain_space, domain, vcpu);

	check(thread->root == ((uintptr_t)&pool[space] | (thread->id + 1)), "each thread has its own root and PCID");
	return space;
}

PROOF(address_spaces)
{
	static struct domain control, mine = {.id = 1}, other = {.id = 2};

	any_image();
	watched = any(uint64_t) & -PAGE_SIZE;
	frame_count = any_below(SVA_MAX_UNITS + 1);
	host.defences.itlb_multihit = either();
	mine.header.flags = any(uint8_t);
	mine.header.ram[0] = (struct sva_range){any_below(1 << 17) * UNIT_SIZE, any_below(512) * UNIT_SIZE};
	spaces_build_global(APIC_DEFAULT_PHYS_BASE);
	monitor_load(global_space);

	uint64_t *control_root = spaces_build_domain(&control), *root = spaces_build_domain(&mine);
	uint32_t global = index_of(global_space), domain = index_of(root);
	uint32_t idle = add_thread(NULL, SVA_NO_DOMAIN, NO_VCPU), manager = add_thread(control_root, 0, NO_VCPU);

	domains[mine.id].header.flags = mine.header.flags;
	add_thread(root, mine.id, NO_VCPU);

	uint32_t thread = add_thread(root, mine.id, 0);

	spaces_build_domain(&other);

	uint32_t made_by = maker(thread);

	check(made_by == NONE || made_by == global || made_by == domain || made_by == thread,
	      "a thread maps nothing of another domain");
	check(maker(idle) == NONE || maker(idle) == global || maker(idle) == idle,
	      "an idle thread maps nothing of any");
	check(maker(manager) != domain, "the control domain maps nothing of another but their regions");
	if (is_in(RUNTIME_THREAD_BASE, BIT(30)) || is_in(CONTROL_STACK_TOP - CORE_STACK_SIZE, CORE_STACK_SIZE) ||
	    is_in(CORE_THREAD_BASE, DATA_STACK_TOP - CORE_THREAD_BASE))
		check(made_by == thread || made_by == NONE, "registers and stacks are the thread's own");
	if (is_in(mine.header.ram[0].base / UNIT_SIZE * sizeof(struct binding) + BINDINGS_BASE,
		  mine.header.ram[0].size / UNIT_SIZE * sizeof(struct binding)))
		check(made_by == domain, "the bindings of its RAM are there");
	check(implies(watched == MONITOR_AREA, made_by == global), "every thread has the monitor");
	if (made_by == NONE)
		return;

	uint64_t entry = spaces[made_by].entry;

	check(entry & PTE_NO_EXECUTE || !(entry & PTE_WRITABLE), "no code is writable");
	check(implies(entry & PTE_GLOBAL, made_by == global), "only what all map is global in the TLB");
	check(watched && !is_in(BIT(32), BIT(32)) && !is_in(DATA_STACK_TOP - 2 * CORE_STACK_SIZE, CORE_STACK_SIZE) &&
		      !is_in(CONTROL_STACK_TOP - 2 * CORE_STACK_SIZE, CORE_STACK_SIZE),
	      "the guards are unmapped");
	if (watched < BIT(32) && made_by == global)
		check((entry & PTE_ADDRESS) >= host_physical(runtime_end) &&
			      (entry & PTE_NO_EXECUTE || watched < (uintptr_t)core_rodata),
		      "the window has no page of the runtime, and no code but the core's");
}

PROOF(device_registers)
{
	uint64_t size = any(uint32_t) & -PAGE_SIZE;

	global_space = pool_take_page();
	watched = any(uint64_t) & -PAGE_SIZE;
	spaces_map_registers(any(uint64_t), size);
	if (spaces[index_of(global_space)].entry)
		check(watched >= REGISTERS_BASE && watched < REGISTERS_END && spaces[0].entry & PTE_NO_EXECUTE,
		      "registers lie outside the window, and are never code");
}

PROOF(regions)
{
	uint64_t *roots[] = {pool_take_page(), pool_take_page(), pool_take_page()};
	struct bundle_region region = any(struct bundle_region);
	uint32_t domain = any_below(LENGTH(roots));

	watched = any(uint64_t) & -PAGE_SIZE;
	region.offset &= UINT32_MAX & -PAGE_SIZE;
	assume(region.domains[0] < LENGTH(roots) && region.domains[1] < LENGTH(roots) && region.size <= 2 * PAGE_SIZE);
	region.addresses[0] = SVA_REGIONS; /* grant_tables has SVA_PEERS */
	spaces_add_region(roots, &region, 0);

	uint64_t entry = spaces[domain].entry;

	if (!entry)
		return;
	check(domain == region.domains[0] || domain == region.domains[1], "only its two domains map a region");
	check(entry & PTE_NO_EXECUTE &&
		      implies(region.offset,
			      !(entry & PTE_WRITABLE) && (entry & PTE_ADDRESS) - region.offset < region.size),
	      "it is data, and what comes from the bundle is read-only");
}

PROOF(grant_tables)
{
	static struct senka_peer directory[2];
	uint64_t *roots[] = {pool_take_page(), pool_take_page(), pool_take_page()};
	const struct bundle_region region = {.addresses = {SVA_PEERS}, .domains = {1}};

	directory[0] = (struct senka_peer){.receives = either(), .domain = 2, .own_number = any_below(SENKA_MAX_PEERS)};
	domains[1].ept_root.raw = (uintptr_t)pool_take_page();
	domains[2].ept_root.raw = (uintptr_t)pool_take_page();
	watched = GRANT_TABLES_BASE;
	spaces_add_region(roots, &region, (uintptr_t)directory);

	uint64_t table = (uintptr_t)&pool[pages_taken - 1];

	check(spaces[1].entry == (table | MAP_DATA) && !spaces[0].entry && !spaces[2].entry,
	      "only the granter maps its table");
	check(domains[1].grant_pairs == 1 && domains[1].receivers[0] == (directory[0].receives ? 2 : 0),
	      "it may grant only where the directory says");
	/* The last entry that was made in an EPT. */
	check(scratch_entry == (directory[0].receives ? table | EPT_READ_WRITE : 0),
	      "the receiver's window is that table, and is never executable");
}

PROOF(device_memory)
{
	static struct domain control, mine = {.id = 1};

	any_image();
	if (either())
		mine.header.devices = 1;
	watched = DEVICES_BASE;
	spaces_build_domain(&control);

	uint32_t domain = index_of(spaces_build_domain(&mine));

	check(mine.devices == mine.header.devices && !spaces[domain].entry == !mine.devices,
	      "a slot in use has a page");
}

PROOF(machine_key_mapping)
{
	watched = MACHINE_KEY;
	spaces_add_machine_key(pool_take_page(), (const struct bundle *)PAGE_SIZE);
	check(spaces[0].entry == (PAGE_SIZE | MAP_CONSTANT), "the key is read-only, and not global in the TLB");
}
