/* The order of boot, and the domains that it makes. */
#include "model/small_machine.h"

#include "model/boot_world.h"

#include "domains.c"
#include "main.c"

SHRINK(SVA_MAX_DOMAINS, 2);
SHRINK(SVA_MAX_UNITS, 64);
SHRINK(LAUNCH_CPUID_RULES, 1);
SHRINK(LAUNCH_SEGMENTS, 1);
SHRINK(LAUNCH_SELECTORS, 1);
SHRINK(SVA_IMAGE_UNITS, 1);
SHRINK(SVA_DIGEST_SIZE, 1);
UNWIND(domains_create, 0, 2);
UNWIND(domains_create, 1, 2);
UNWIND(domains_create, 2, 3);
UNWIND(create_threads, 0, 3);

enum step {
	LOADED,
	POOL_OPEN,
	CPUS_STARTED,
	DMA_BLOCKED,
	DEVICES_ASSIGNED,
	PROBED,
	SCANNED,
	MONITOR_LOADED,
	BITMAPS_BUILT,
	POOL_CLOSED
};

const unsigned long core_stack_top = CONTROL_STACK_TOP;
struct thread threads[SVA_MAX_THREADS];
struct domain domains[SVA_MAX_DOMAINS];
uint32_t thread_count;
static enum step step;
static char signed_digest[3];
static bool digest_matches, is_apic_chosen;
static uint8_t dmar_flags;
static uint64_t domain_spaces[2];
static struct {
	uint64_t header[sizeof(struct bundle) / 8];
	struct bundle_domain domain;
	struct bundle_region region;
} module;

static void reach(enum step next)
{
	check(next == step + 1, "each step follows the one that it needs");
	step = next;
}

struct multiboot multiboot_read(const void *information)
{
	struct multiboot loader = {.module = {(uintptr_t)&module, sizeof(module)}, .digest = signed_digest};

	havoc(loader.information);
	loader.rsdp = either() ? &step : NULL;
	return loader;
}

int crypto_generichash(unsigned char *hash, size_t hash_size, const unsigned char *message, unsigned long long size,
		       const unsigned char *key, size_t key_size)
{
	check(size == sizeof(module), "all of the bundle is hashed");
	return 0;
}

char *sodium_bin2hex(char *text, size_t text_size, const unsigned char *bytes, size_t size)
{
	havoc(text[0]);
	text[1] = text[2] = 0;
	digest_matches = text[0] == signed_digest[0];
	return text;
}

void pool_init(const struct memory_map *map)
{
	check(ranges_contain(map->taken, MEMORY_MAP_TAKEN, host.load_address) &&
		      ranges_contain(map->taken, MEMORY_MAP_TAKEN, core_physical(core_end) - 1) &&
		      ranges_contain(map->taken, MEMORY_MAP_TAKEN, (uintptr_t)&module),
	      "the image and the bundle never become free RAM");
	reach(POOL_OPEN);
}

struct sva_range memory_map_next_free(const struct memory_map *map, uint64_t start)
{
	return (struct sva_range){start, start % 0x40000 ? 0 : any(uint16_t)};
}

void processors_start(const struct acpi *acpi, uint64_t low_page)
{
	const struct bundle *bundle = (const struct bundle *)&module;

	check(bundle->magic[7] == 'D' && bundle->version == BUNDLE_VERSION && bundle->size <= sizeof(module),
	      "the bundle is whole, and in this format");
	check(!signed_digest[0] || digest_matches, "it is the one that was signed, if one was");
	check(host.tsc_hz && low_page < 0xa0000, "the other CPUs have a clock, and a page to start in");
	check(!acpi->has_table_beyond || bundle->without & WITHOUT_IOMMU, "no IOMMU has been overlooked");
	reach(CPUS_STARTED);
}

void pci_enumerate(struct bytes mcfg)
{
	check(step == CPUS_STARTED, "reserved regions find their devices");
}

void remapping_start(struct bytes dmar, const struct memory_map *map)
{
	reach(DMA_BLOCKED);
}

void assignment_make(const struct bundle *bundle, struct bytes dmar)
{
	reach(DEVICES_ASSIGNED);
}

void host_devices_add(uint64_t *space, struct domain *domain, const uint64_t *allowed_cpus)
{
	check(space == &domain_spaces[domain->id] && !thread_count, "real devices join their own domain's space");
}

void features_probe(uint32_t without)
{
	reach(PROBED);
}

void scan_core_code(void)
{
	reach(SCANNED);
}

uint64_t *global_space;

void monitor_load(uint64_t *space)
{
	reach(MONITOR_LOADED);
}

void msr_bitmap_build(void)
{
	reach(BITMAPS_BUILT);
}

uint64_t *spaces_build_domain(struct domain *domain)
{
	check(step == BITMAPS_BUILT, "tables are taken while the pool is open");
	return &domain_spaces[domain->id];
}

void spaces_add_region(uint64_t *const *spaces, const struct bundle_region *region, uint64_t bundle)
{
	check(spaces[1] == &domain_spaces[1] && !thread_count,
	      "a region is mapped before the threads that share it are made");
}

struct thread *spaces_add_thread(uint64_t *domain_space, uint32_t domain, int32_t vcpu_index)
{
	check(domain_space == &domain_spaces[domain], "a thread gets its own domain's space");
	threads[thread_count] = (struct thread){.id = thread_count, .domain = domain, .vcpu = vcpu_index};
	return &threads[thread_count++];
}

void spaces_add_machine_key(uint64_t *control_space, const struct bundle *bundle)
{
	check(control_space == &domain_spaces[SVA_CONTROL_DOMAIN], "only the control thread gets the machine's key");
}

void copy_bytes(void *to, const void *from, size_t size)
{
	check(__CPROVER_w_ok(to, size), "a copy fits its place");
	if (to == &domains[1].header)
		domains[1].header.vcpus = 2;
}

void pool_close(void)
{
	reach(POOL_CLOSED);
}

void processors_enter_core(void)
{
	const struct thread *last = &threads[domains[1].first_vcpu_thread + 1];

	check(step == POOL_CLOSED, "the core starts last");
	check(last->domain == 1 && last->vcpu == 1 && system_record.domains[1].thread + 2 == last->id,
	      "a domain's vCPUs follow its own thread, in order");
	assume(false);
}

uint64_t tsc_measure_hz(uint32_t pm_timer_port)
{
	return any(uint64_t);
}

uint64_t processors_choose_apic(uint32_t without)
{
	check(implies(dmar_flags & ACPI_DMAR_X2APIC_OPT_OUT, without & WITHOUT_X2APIC), "firmware may decline x2APIC");
	is_apic_chosen = true;
	return APIC_DEFAULT_PHYS_BASE;
}

void acpi_read(struct acpi *out, const void *rsdp, uintptr_t memory, uint64_t limit)
{
	check(rsdp && !is_apic_chosen, "the firmware is heard first");
	havoc(dmar_flags);
	out->has_table_beyond = either();
}

uint64_t acpi_field(struct bytes bytes, uint64_t offset, uint32_t size)
{
	return offset == offsetof(ACPI_TABLE_DMAR, Flags) ? dmar_flags : 0;
}

/* Each has its own proof, and no bearing on the order. */

void mtrr_read(void)
{
}

void platform_map_screen(const struct multiboot_tag_framebuffer_common *framebuffer)
{
}

void platform_find_soft_off(const struct acpi *acpi)
{
}

void descriptors_build(void)
{
}

void descriptors_load(struct cpu *cpu)
{
}

void isa_init_serial(uint16_t port, uint8_t divisor)
{
}

void isa_route_interrupts(const struct acpi *acpi, const struct bundle *bundle)
{
}

void spaces_build_global(uint64_t apic_page)
{
}

PROOF(boot_order)
{
	struct bundle *bundle = (struct bundle *)&module;

	any_image();
	__builtin_memcpy(bundle->magic, BUNDLE_MAGIC, sizeof(bundle->magic));
	havoc(bundle->magic[7]);
	havoc(bundle->version);
	havoc(bundle->size);
	havoc(bundle->without);
	bundle->domain_count = bundle->region_count = 1;
	havoc(signed_digest[0]);
	boot_main(NULL, host.load_address);
}
