#include "bundle.h"

#include <linux/virtio_pci.h>

#include "boot.h"
#include "threads/domain.h"

static bool ram_is_valid(const struct sva_range ram[SVA_RAM_RANGES])
{
	uint64_t end = 0;

	for (uint32_t i = 0; i < SVA_RAM_RANGES; i++) {
		if (!ram[i].size && i)
			continue;
		if (!ram[i].size || (ram[i].base | ram[i].size) % UNIT_SIZE || ram[i].base < end ||
		    !fits(ram[i].base, ram[i].size, LAUNCH_ADDRESS_LIMIT))
			return false;
		end = ram[i].base + ram[i].size;
	}
	return true;
}

static bool lies_in_ram(const struct launch_header *image, const struct launch_segment *segment)
{
	for (uint32_t i = 0; i < SVA_RAM_RANGES; i++)
		if (segment->address >= image->ram[i].base &&
		    fits(segment->address - image->ram[i].base, segment->size, image->ram[i].size))
			return true;
	return false;
}

static bool cpuid_rules_are_valid(const struct launch_header *image)
{
	if (image->cpuid_rule_count > LAUNCH_CPUID_RULES)
		return false;
	for (uint32_t i = 0; i < image->cpuid_rule_count; i++) {
		uint32_t leaf = image->cpuid_rules[i].leaf;

		if (!cpuid_leaf_can_exist(leaf) || (i && leaf < image->cpuid_rules[i - 1].leaf))
			return false;
	}
	return true;
}

static bool devices_are_valid(const struct launch_header *image, uint64_t room)
{
	if (image->device_count > min(SVA_MAX_DEVICES, room / sizeof(struct launch_device)))
		return false;
	for (uint32_t i = 0; i < image->device_count; i++) {
		const struct launch_device *device = bundle_device(image, i);

		if (device->queue_count > SVA_MAX_QUEUES || device->msix_capability >= LAUNCH_CONFIG_WORDS ||
		    device->access_capability > LAUNCH_CONFIG_WORDS - sizeof(struct virtio_pci_cfg_cap) / 4)
			return false;
	}
	return true;
}

/* `images_end` keeps the core from being shown a launch image. */
static bool region_is_valid(const struct bundle_region *region, uint32_t domain_count, uint64_t images_end,
			    uint64_t size)
{
	for (uint32_t i = 0; i < LENGTH(region->domains); i++)
		if (region->domains[i] > domain_count || region->addresses[i] < SVA_REGIONS ||
		    !fits(region->addresses[i], region->size, SVA_REGIONS_END) ||
		    (region->addresses[i] | region->size | region->offset) % PAGE_SIZE)
			return false;
	return !region->offset || (region->offset >= images_end && fits(region->offset, region->size, size));
}

static const char *check_image(const struct launch_header *image, uint64_t size)
{
	if (size < sizeof(*image) || !bytes_equal(image->magic, LAUNCH_MAGIC, sizeof(image->magic)))
		return "a launch image is missing";
	if (image->version != LAUNCH_VERSION || image->flags & ~(uint32_t)(LAUNCH_INSPECTABLE | LAUNCH_INSECURE_DMA |
									   LAUNCH_LEGACY_DEVICES | LAUNCH_SMALL_PAGES))
		return "a launch image is for another version of Senka";
	if (!devices_are_valid(image, size - sizeof(*image)))
		return "a domain's devices are malformed";
	/* DMA reaches a whole unit, which with small pages is not zeroed until the guest touches it. */
	if (image->selector_count > (image->flags & LAUNCH_SMALL_PAGES ? 0 : LAUNCH_SELECTORS))
		return "a domain asks for too many real devices, or has small pages";
	if (!image->vcpus || image->vcpus > SVA_MAX_VCPUS)
		return "a domain has no vCPU, or too many";
	if (!ram_is_valid(image->ram))
		return "a domain's RAM is not in whole, ascending units";
	for (uint32_t i = 0; i < LAUNCH_SEGMENTS; i++) {
		const struct launch_segment *segment = &image->segments[i];

		if (segment->size && !(fits(segment->offset, segment->size, size) && lies_in_ram(image, segment)))
			return "a segment lies outside its image or its domain's RAM";
	}
	return cpuid_rules_are_valid(image) ? NULL : "a CPUID policy is malformed";
}

const char *bundle_check(const struct bundle *bundle, uint64_t size)
{
	enum {
		ISA_IRQS = 16
	};

	if (size < sizeof(*bundle) || !bytes_equal(bundle->magic, BUNDLE_MAGIC, sizeof(bundle->magic)))
		return "the loader gave none as its module";
	if (bundle->version != BUNDLE_VERSION)
		return "it is for another version of Senka";
	if (bundle->serial_irq >= ISA_IRQS || !bundle->serial_divisor)
		return "its serial line has no ISA interrupt or no speed";

	uint64_t end = sizeof(*bundle) + bundle->domain_count * sizeof(bundle->domains[0]) +
		       bundle->region_count * sizeof(struct bundle_region);

	if (bundle->domain_count >= SVA_MAX_DOMAINS || end > size)
		return "it has too many domains or regions";
	for (uint32_t i = 0; i < bundle->domain_count; i++) {
		const struct bundle_domain *domain = &bundle->domains[i];

		if (domain->name[SVA_NAME_SIZE - 1] || !domain->weight)
			return "a domain's name is too long, or its weight is 0";
		/* No two share a page, since a domain's threads map those of its image. */
		if (domain->image_offset % PAGE_SIZE || domain->image_offset < end ||
		    !fits(domain->image_offset, domain->image_size, size))
			return "it is cut short, or its images overlap";
		end = domain->image_offset + domain->image_size;

		const char *problem = check_image(bundle_image(bundle, i), domain->image_size);

		if (problem)
			return problem;
	}
	for (uint32_t i = 0; i < bundle->region_count; i++)
		if (!region_is_valid(bundle_region(bundle, i), bundle->domain_count, end, size))
			return "a region is malformed";
	return NULL;
}
