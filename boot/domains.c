#include "host_pci.h"
#include "spaces.h"
#include "steps.h"

uint8_t owner_key[BUNDLE_KEY_SIZE];

static void create_threads(struct domain *domain, uint64_t *space)
{
	boot_system()->domains[domain->id].thread = spaces_add_thread(space, domain->id, NO_VCPU)->id;
	domain->first_vcpu_thread = thread_count;
	for (uint32_t i = 0; i < domain->header.vcpus; i++)
		spaces_add_thread(space, domain->id, (int32_t)i);
}

void domains_create(const struct bundle *bundle)
{
	static uint64_t *spaces[SVA_MAX_DOMAINS];
	const struct bundle_region *regions = (const void *)(bundle->domains + bundle->domain_count);

	spaces[SVA_CONTROL_DOMAIN] = spaces_build_domain(&domains[SVA_CONTROL_DOMAIN]);
	for (uint32_t i = 0; i < bundle->domain_count; i++) {
		const struct bundle_domain *slot = &bundle->domains[i];
		struct domain *domain = &domains[i + 1];

		domain->id = i + 1;
		copy_bytes(&domain->slot, slot, sizeof(*slot));
		copy_bytes(&boot_system()->domains[domain->id], &slot->info, sizeof(slot->info));
		/* Until the first launch, the largest header that fits. */
		copy_bytes(&domain->header, &slot->info, offsetof(struct launch_header, version));
		domain->header.flags = slot->flags;
		domain->split_tables = (uint32_t)slot->split_tables;
		domain->io_bitmaps.raw = (uintptr_t)bundle + slot->io_bitmaps_offset;
		domain->image.raw = (uintptr_t)bundle + slot->image_offset;
		spaces[domain->id] = spaces_build_domain(domain);
		host_devices_add(spaces[domain->id], domain, slot->info.cpus);
	}
	for (uint32_t i = 0; i < bundle->region_count; i++)
		spaces_add_region(spaces, &regions[i], (uintptr_t)bundle);
	for (uint32_t id = 0; id <= bundle->domain_count; id++)
		create_threads(&domains[id], spaces[id]);
	spaces_add_machine_key(spaces[SVA_CONTROL_DOMAIN], bundle);
	copy_bytes(owner_key, bundle->owner_key, sizeof(owner_key));
	copy_bytes(boot_system()->machine_id, bundle->machine_id, sizeof(bundle->machine_id));
	boot_system()->domain_count = bundle->domain_count + 1;
	boot_system()->thread_count = thread_count;
}
