/* What bundle_check() accepts is what the other proofs assume of a launch image. */
#include "model/boot_world.h"

#include "bundle.h"

UNWIND(bundle_check, 0, 3);
UNWIND(bundle_check, 1, 2);
UNWIND(devices_are_valid, 0, 3);
SHRINK(SVA_MAX_DEVICES, 2);
SHRINK(LAUNCH_CONFIG_WORDS, 6);
SHRINK(LAUNCH_SEGMENTS, 3);
SHRINK(LAUNCH_SELECTORS, 1);
SHRINK(LAUNCH_CPUID_RULES, 4);
UNWIND(cpuid_rules_are_valid, 0, 5);

enum {
	DOMAINS = 2
};

static uint64_t bundle_size;
static struct launch_header image;
static struct launch_device devices[SVA_MAX_DEVICES];
static struct bundle_region the_region;
static uint32_t images_read;

/* A valid one: launch_image has all others. */
static const struct launch_header *image_in(const struct bundle *bundle, uint32_t index)
{
	check(fits(bundle->domains[index].image_offset, bundle->domains[index].image_size, bundle_size),
	      "an image is read only if it lies in the bundle");
	images_read++;
	return &image;
}

#define bundle_image                 image_in
#define bundle_device(image, slot)   (&devices[slot])
#define bundle_region(bundle, index) (&the_region)
#include "bundle.c"

PROOF(launch_image)
{
	uint64_t size = any(uint64_t);
	uint32_t i = any_below(LAUNCH_CPUID_RULES), s = any_below(LAUNCH_SEGMENTS);

	havoc(image);
	__CPROVER_havoc_object(devices);
	if (check_image(&image, size))
		return;
	check(sizeof(image) + image.device_count * sizeof(devices[0]) <= size, "its devices lie within it");
	for (uint32_t slot = 0; slot < SVA_MAX_DEVICES; slot++)
		check(slot >= image.device_count || (devices[slot].queue_count <= SVA_MAX_QUEUES &&
						     devices[slot].msix_capability < LAUNCH_CONFIG_WORDS &&
						     devices[slot].access_capability <= LAUNCH_CONFIG_WORDS - 5),
		      "their queues and capabilities fit");
	check(image.selector_count <= LAUNCH_SELECTORS && !(image.selector_count && image.flags & LAUNCH_SMALL_PAGES),
	      "a domain with real devices has large pages");
	check(size >= sizeof(image) && image.vcpus >= 1 && image.vcpus <= SVA_MAX_VCPUS, "it is whole, and has vCPUs");
	for (uint32_t r = 0; r < SVA_RAM_RANGES; r++)
		check(!image.ram[r].size || ((image.ram[r].base | image.ram[r].size) % UNIT_SIZE == 0 &&
					     fits(image.ram[r].base, image.ram[r].size, LAUNCH_ADDRESS_LIMIT)),
		      "RAM is in whole units, and within the tables");
	check(!image.ram[1].size || image.ram[1].base >= image.ram[0].base + image.ram[0].size, "the ranges are apart");
	check(!image.segments[s].size || (fits(image.segments[s].offset, image.segments[s].size, size) &&
					  ranges_contain(image.ram, SVA_RAM_RANGES, image.segments[s].address)),
	      "a segment comes from its own image, and goes to RAM");
	check(image.cpuid_rule_count <= LAUNCH_CPUID_RULES, "the CPUID rules fit");
	if (i < image.cpuid_rule_count)
		check(cpuid_leaf_can_exist(image.cpuid_rules[i].leaf) &&
			      (!i || image.cpuid_rules[i - 1].leaf <= image.cpuid_rules[i].leaf),
		      "they are sorted, and have a place in the table");
}

PROOF(bundle)
{
	struct {
		uint64_t header[sizeof(struct bundle) / 8];
		struct bundle_domain domains[DOMAINS];
	} bytes;
	const struct bundle *bundle = (const void *)&bytes;

	havoc(bytes);
	havoc(bundle_size);
	havoc(the_region);
	assume(bundle->region_count <= 1);
	assume(bundle->domain_count <= DOMAINS || bundle->domain_count >= SVA_MAX_DOMAINS);
	image = (struct launch_header){LAUNCH_MAGIC, LAUNCH_VERSION, .vcpus = 1, .ram = {{0, UNIT_SIZE}}};
	if (bundle_check(bundle, bundle_size))
		return;
	check(bundle->domain_count <= DOMAINS && images_read == bundle->domain_count, "every image is checked");
	for (uint32_t i = 0; i < DOMAINS; i++) {
		if (!bundle->region_count)
			break;
		check(the_region.domains[i] <= bundle->domain_count && the_region.addresses[i] >= SVA_REGIONS &&
			      fits(the_region.addresses[i], the_region.size, SVA_REGIONS_END),
		      "a region lies in the windows of domains that exist");
		check(!the_region.offset || i >= bundle->domain_count ||
			      (the_region.offset % PAGE_SIZE == 0 &&
			       fits(the_region.offset, the_region.size, bundle_size) &&
			       the_region.offset >= bytes.domains[i].image_offset + bytes.domains[i].image_size),
		      "it shows the core no page of a launch image, and none outside the bundle");
	}
	if (bundle->domain_count == DOMAINS)
		check(bytes.domains[1].image_offset % PAGE_SIZE == 0 &&
			      bytes.domains[1].image_offset >=
				      bytes.domains[0].image_offset + bytes.domains[0].image_size,
		      "no two domains' images share a page");
}
