#include "spaces.h"

#include "transfer/session.h"

extern uint64_t boot_high_pointers[512]; /* entry.S */

uint64_t *global_space;

void spaces_build_global(uint64_t apic_page)
{
	uint64_t *space = global_space = pool_take_page();
	const char *apic = (const char *)HOST_APIC_PAGE;

	tables_map(space, runtime_text, runtime_rodata, host_physical(runtime_text), MAP_CODE | PTE_GLOBAL);
	tables_map(space, runtime_rodata, runtime_data, host_physical(runtime_rodata), MAP_CONSTANT | PTE_GLOBAL);
	tables_map(space, runtime_data, runtime_end, host_physical(runtime_data), MAP_DATA | PTE_GLOBAL);
	tables_map(space, core_text, core_rodata, core_physical(core_text), MAP_CODE | PTE_GLOBAL);
	tables_map(space, core_rodata, core_data, core_physical(core_rodata), MAP_CONSTANT | PTE_GLOBAL);
	tables_map(space, core_data, core_end, core_physical(core_data), MAP_DATA | PTE_GLOBAL);
	tables_map(space, apic, apic + PAGE_SIZE, apic_page, MAP_DATA | PTE_UNCACHEABLE | PTE_GLOBAL);
	frames = (struct frame *)FRAME_TABLE_BASE;
	tables_populate(space, FRAME_TABLE_BASE, (uintptr_t)&frames[frame_count]);

	/* The idle threads share this table before the monitor is in it. */
	tables_entry(space, MONITOR_AREA, LEVEL_POINTER);

	boot_high_pointers[511] = *tables_entry(space, RUNTIME_BASE, LEVEL_POINTER);
	write_cr3(read_cr3());
}

uintptr_t spaces_map_registers(uint64_t physical, uint64_t size)
{
	static const char *next = (const char *)REGISTERS_BASE;

	if (size > REGISTERS_END - (uintptr_t)next)
		boot_fail("the firmware's tables name more registers than Senka can map");
	tables_map(global_space, next, next + size, physical & PTE_ADDRESS, MAP_DATA | PTE_UNCACHEABLE | PTE_GLOBAL);
	next += size;
	return (uintptr_t)next - size;
}

/* Makes the part of an array that describes a range of guest RAM. */
static void populate_array(uint64_t *space, uint64_t base, struct sva_range ram, uint64_t granule, uint64_t entry_size)
{
	tables_populate(space, base + ram.base / granule * entry_size,
			base + (ram.base + ram.size) / granule * entry_size);
}

static void build_ept(uint64_t *space, struct domain *domain, struct sva_range ram)
{
	const uint64_t gigabyte = BIT(LEVEL_POINTER);

	populate_array(space, BINDINGS_BASE, ram, UNIT_SIZE, sizeof(struct binding));
	populate_array(space, EPT_DIRECTORY_BASE, ram, UNIT_SIZE, sizeof(uint64_t));
	if (domain_has_small_pages(domain))
		populate_array(space, EPT_TABLE_BASE, ram, PAGE_SIZE, sizeof(uint64_t));

	for (uint64_t address = ram.base & -gigabyte; ram.size && address < ram.base + ram.size; address += gigabyte) {
		uint64_t directory =
			*tables_entry(space, EPT_DIRECTORY_BASE + address / gigabyte * PAGE_SIZE, LEVEL_PAGE);

		*tables_entry_with((uint64_t *)domain->ept_root.raw, address, LEVEL_POINTER, EPT_ANY_ACCESS) =
			(directory & PTE_ADDRESS) | EPT_ANY_ACCESS;
	}
}

struct device *spaces_add_device(uint64_t *space, struct domain *domain, uint32_t slot)
{
	struct device *device = pool_take_page();

	*tables_entry(space, DEVICES_BASE + slot * PAGE_SIZE, LEVEL_PAGE) = (uintptr_t)device | MAP_DATA;
	domain->devices |= 1U << slot;
	return device;
}

uint64_t *spaces_build_domain(struct domain *domain)
{
	uint64_t *space = pool_take_page();

	tables_populate(space, CORE_DOMAIN_BASE,
			(uintptr_t)(domain->id == SVA_CONTROL_DOMAIN ? core_control_end : core_domain_end));
	if (domain->id == SVA_CONTROL_DOMAIN)
		return space;

	for (uint32_t slot = 0; slot < SVA_MAX_DEVICES; slot++)
		if (domain->header.devices & BIT(slot))
			spaces_add_device(space, domain, slot);
	domain->ept_root.raw = (uintptr_t)pool_take_page();
	for (uint32_t i = 0; i < SVA_RAM_RANGES; i++)
		build_ept(space, domain, domain->header.ram[i]);
	tables_populate(space, SAVED_VCPUS_BASE, SAVED_VCPUS_BASE + domain->header.vcpus * PAGE_SIZE);
	tables_populate(space, EPT_TABLE_BASE, EPT_TABLE_BASE + domain->split_tables * PAGE_SIZE);
	return space;
}

/* A granter maps the table behind the receiver's window. The link withholds execution, whatever the table says. */
static void add_peers(uint64_t *space, struct domain *domain, const struct senka_peer *peer)
{
	*tables_entry_with((uint64_t *)domain->ept_root.raw, SENKA_PEER_DIRECTORY, LEVEL_PAGE, EPT_ANY_ACCESS) =
		(uintptr_t)peer | EPT_READ | EPT_ALWAYS_WRITE_BACK;
	for (; peer->domain; peer++, domain->grant_pairs++) {
		uint64_t table = (uintptr_t)pool_take_page(), *ept = (uint64_t *)domains[peer->domain].ept_root.raw;

		*tables_entry(space, GRANT_TABLES_BASE + domain->grant_pairs * PAGE_SIZE, LEVEL_PAGE) =
			table | MAP_DATA;
		domain->receivers[domain->grant_pairs] = peer->receives ? peer->domain : 0;
		*tables_entry_with(ept, SENKA_GRANT_WINDOWS + peer->own_number * UNIT_SIZE, LEVEL_DIRECTORY,
				   EPT_ANY_ACCESS) = peer->receives ? table | EPT_READ_WRITE : 0;
	}
}

void spaces_add_region(uint64_t *const *domain_spaces, const struct bundle_region *region, uint64_t bundle)
{
	if (region->addresses[0] == SVA_PEERS)
		add_peers(domain_spaces[region->domains[0]], &domains[region->domains[0]],
			  (const struct senka_peer *)(bundle + region->offset));
	for (uint64_t at = 0; at < region->size; at += PAGE_SIZE) {
		uint64_t entry = region->offset ? (bundle + region->offset + at) | MAP_CONSTANT
						: (uintptr_t)pool_take_page() | MAP_DATA;

		for (uint32_t i = 0; i < LENGTH(region->domains); i++)
			*tables_entry(domain_spaces[region->domains[i]], region->addresses[i] + at, LEVEL_PAGE) = entry;
	}
}

void spaces_add_machine_key(uint64_t *control_space, const struct bundle *bundle)
{
	static_assert(offsetof(struct bundle, machine_key) == MACHINE_KEY % PAGE_SIZE);
	*tables_entry(control_space, MACHINE_KEY, LEVEL_PAGE) = (uintptr_t)bundle | MAP_CONSTANT;
}

static void add_session(uint64_t *space, struct domain *domain)
{
	tables_populate(space, SESSION_BASE, SESSION_BASE + sizeof(struct session));
	domain->session_page.raw = *tables_entry(space, SESSION_BASE, LEVEL_PAGE) & PTE_ADDRESS;
}

struct thread *spaces_add_thread(uint64_t *domain_space, uint32_t domain, int32_t vcpu_index)
{
	if (thread_count == SVA_MAX_THREADS)
		boot_fail("CPUs, domains and vCPUs together may number at most %lu", (uint64_t)SVA_MAX_THREADS);

	struct thread *thread = &threads[thread_count];
	/* A domain's space becomes that of its thread without a guest, whose private parts no other thread shares. */
	uint64_t *space = domain_space && vcpu_index == NO_VCPU ? domain_space : pool_take_page();
	uint64_t stack_size = space == domain_space ? CRYPTO_STACK_SIZE : RUNTIME_STACK_SIZE;
	bool inspectable = domain_space && domains[domain].header.flags & LAUNCH_INSPECTABLE;

	thread->id = thread_count++;
	thread->domain = domain;
	thread->vcpu = vcpu_index;
	thread->root = (uintptr_t)space | (thread->id + 1); /* a PCID of its own, for good; 0 was boot's */
	if (vcpu_index != NO_VCPU)
		thread->vmcs.raw = (uintptr_t)pool_take_page();

	tables_share(space, global_space, RUNTIME_BASE, LEVEL_POINTER);
	tables_share(space, global_space, MONITOR_AREA, LEVEL_ROOT);
	for (uint64_t address = CORE_BASE; address < (uintptr_t)core_end; address += UNIT_SIZE)
		tables_share(space, global_space, address, LEVEL_DIRECTORY);
	if (domain_space) {
		for (uint64_t address = CORE_DOMAIN_BASE; address < SVA_REGIONS_END; address += BIT(LEVEL_POINTER))
			tables_share(space, domain_space, address, LEVEL_POINTER);
		tables_share(space, domain_space, RUNTIME_DOMAIN_BASE, LEVEL_ROOT);
	}
	*tables_entry(space, SELF_MAP_BASE, LEVEL_ROOT) = (uintptr_t)space | MAP_DATA;

	/* The first of these also makes the tables that hold the ephemeral mappings. */
	tables_populate(space, RUNTIME_THREAD_BASE,
			(uintptr_t)(inspectable ? inspectable_thread_end : runtime_thread_end));
	tables_populate(space, CORE_THREAD_BASE, (uintptr_t)core_thread_end);
	tables_populate(space, RUNTIME_STACK_TOP - stack_size, RUNTIME_STACK_TOP);
	tables_populate(space, CONTROL_STACK_TOP - CORE_STACK_SIZE, CONTROL_STACK_TOP);
	tables_populate(space, DATA_STACK_TOP - CORE_STACK_SIZE, DATA_STACK_TOP);
	if (space == domain_space && domain != SVA_CONTROL_DOMAIN)
		add_session(space, &domains[domain]);
	return thread;
}
