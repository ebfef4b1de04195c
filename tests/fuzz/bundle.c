/* Whatever bundle passes the check must have all that the runtime relies on. Sums here are too wide to wrap. */
#include <stdlib.h>
#include <string.h>

#include "input.h"
#include "made_up_bundle.h"
#include "made_up_firmware.h"
#include "threads/domain.h"

static unsigned __int128 end_of(uint64_t start, uint64_t size)
{
	return (unsigned __int128)start + size;
}

static void check_ram(const struct sva_range ram[SVA_RAM_RANGES])
{
	assert(ram[0].size);
	for (uint32_t i = 0; i < SVA_RAM_RANGES && ram[i].size; i++) {
		assert(ram[i].base % UNIT_SIZE == 0 && ram[i].size % UNIT_SIZE == 0);
		assert(end_of(ram[i].base, ram[i].size) <= LAUNCH_ADDRESS_LIMIT);
		assert(!i || end_of(ram[i - 1].base, ram[i - 1].size) <= ram[i].base);
	}
}

static void check_segment(const struct launch_header *image, uint64_t size, const struct launch_segment *segment)
{
	bool in_ram = false;

	assert(end_of(segment->offset, segment->size) <= size);
	for (const struct sva_range *ram = image->ram; ram < image->ram + SVA_RAM_RANGES; ram++)
		in_ram |= ram->base <= segment->address &&
			  end_of(segment->address, segment->size) <= end_of(ram->base, ram->size);
	assert(in_ram);
}

static void check_image(const struct launch_header *image, uint64_t size)
{
	assert(size >= sizeof(*image) && !memcmp(image->magic, LAUNCH_MAGIC, sizeof(image->magic)));
	assert(image->version == LAUNCH_VERSION && image->vcpus >= 1 && image->vcpus <= SVA_MAX_VCPUS);
	check_ram(image->ram);
	for (uint32_t i = 0; i < LAUNCH_SEGMENTS; i++)
		if (image->segments[i].size)
			check_segment(image, size, &image->segments[i]);
	assert(image->cpuid_rule_count <= LAUNCH_CPUID_RULES);
	for (uint32_t i = 0; i < image->cpuid_rule_count; i++) {
		uint32_t leaf = image->cpuid_rules[i].leaf;

		assert(leaf < 0xc0000000 && (leaf & 0x3fffffff) < CPUID_LEAVES_PER_CLASS);
		assert(!i || image->cpuid_rules[i - 1].leaf <= leaf);
	}
}

/* A domain's threads map the pages of its image, so those may hold nothing of another's. */
static bool lie_apart(const struct bundle_domain *a, const struct bundle_domain *b)
{
	return end_of(a->image_offset, a->image_size) <= b->image_offset ||
	       end_of(b->image_offset, b->image_size) <= a->image_offset;
}

static void check_bundle(const struct bundle *bundle, uint64_t size)
{
	const struct bundle_domain *end = bundle->domains + bundle->domain_count;

	assert(!memcmp(bundle->magic, BUNDLE_MAGIC, sizeof(bundle->magic)) && bundle->version == BUNDLE_VERSION);
	assert(bundle->domain_count < SVA_MAX_DOMAINS && bundle->serial_irq < 16 && bundle->serial_divisor);
	for (const struct bundle_domain *domain = bundle->domains; domain < end; domain++) {
		assert(memchr(domain->name, 0, sizeof(domain->name)) && domain->weight);
		assert(domain->image_offset % PAGE_SIZE == 0 &&
		       end_of(domain->image_offset, domain->image_size) <= size);
		assert(domain->image_offset >= (uintptr_t)end - (uintptr_t)bundle);
		for (const struct bundle_domain *earlier = bundle->domains; earlier < domain; earlier++)
			assert(lie_apart(earlier, domain));
		check_image(bundle_image(bundle, (uint32_t)(domain - bundle->domains)), domain->image_size);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = {data, size};
	struct bundle *sample = sample_bundle();
	size_t kept = SAMPLE_BUNDLE_SIZE - take(&input, 2) % SAMPLE_BUNDLE_SIZE;

	while (input.left) {
		uint32_t part = take(&input, 1) % (SAMPLE_DOMAINS + 1);

		if (part < SAMPLE_DOMAINS)
			damage(&input, sample_image(sample, part), offsetof(struct launch_header, cpuid_rules[4]));
		else
			damage(&input, sample, offsetof(struct bundle, domains[SAMPLE_DOMAINS + 1]));
	}

	struct bundle *bundle = exact_copy(sample, kept);

	if (!bundle_check(bundle, kept))
		check_bundle(bundle, kept);
	free(bundle);
	free(sample);
	return 0;
}
