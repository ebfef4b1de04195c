#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "made_up_bundle.h"
#include "made_up_firmware.h"

static void check_verdict(int line, struct bundle *sample, uint64_t size, const char *expected)
{
	struct bundle *bundle = exact_copy(sample, size);
	const char *problem = bundle_check(bundle, size);

	free(bundle);
	free(sample);
	if (expected ? !problem || !strstr(problem, expected) : problem != nullptr)
		check_fail(__FILE__, line, "the verdict is: %s", problem ? problem : "accepted");
}

/* `change` is a statement on `bundle`, its `size`, its last `domain` and that one's `image`. */
#define REFUSED(change, expected)                                                       \
	do {                                                                            \
		struct bundle *bundle = sample_bundle();                                \
		[[maybe_unused]] struct bundle_domain *domain = &bundle->domains[1];    \
		[[maybe_unused]] struct launch_header *image = sample_image(bundle, 1); \
		uint64_t size = SAMPLE_BUNDLE_SIZE;                                     \
		change;                                                                 \
		check_verdict(__LINE__, bundle, size, expected);                        \
	} while (0)
#define ACCEPTED(change) REFUSED(change, nullptr)

TEST(bundle_at_its_limits)
{
	ACCEPTED();
	ACCEPTED(image->vcpus = SVA_MAX_VCPUS);
	ACCEPTED(image->flags = LAUNCH_INSPECTABLE | LAUNCH_SMALL_PAGES);
	ACCEPTED(image->ram[1].size = 0);
	ACCEPTED(image->ram[1].base = LAUNCH_ADDRESS_LIMIT - SAMPLE_RAM_SIZE);
	ACCEPTED(image->segments[0].address = image->ram[1].base + SAMPLE_RAM_SIZE - 16);
	ACCEPTED(memset(domain->name, 'x', SVA_NAME_SIZE - 1));
}

TEST(bundle_header_refusals)
{
	REFUSED(size = 1, "gave none");
	REFUSED(bundle->magic[7] = 0, "gave none");
	REFUSED(bundle->version++, "another version");
	REFUSED(bundle->serial_irq = 16, "serial line");
	REFUSED(bundle->serial_divisor = 0, "serial line");
	REFUSED(bundle->domain_count = SVA_MAX_DOMAINS, "too many domains");
	REFUSED(bundle->domain_count = UINT32_MAX, "too many domains");
	REFUSED(size = sizeof(*bundle) + sizeof(*domain), "too many domains");
}

TEST(bundle_domain_refusals)
{
	REFUSED(memset(domain->name, 'x', SVA_NAME_SIZE), "name");
	REFUSED(domain->weight = 0, "weight");
	REFUSED(size--, "cut short");
	REFUSED(domain->image_size = UINT64_MAX, "cut short");
	REFUSED(domain->image_offset = -PAGE_SIZE, "cut short");
	REFUSED(domain->image_offset += 8; domain->image_size -= 8, "overlap");
	REFUSED(domain->image_offset = bundle->domains[0].image_offset, "overlap");
	REFUSED(bundle->domains[0].image_offset = 0, "overlap");
	REFUSED(bundle->domains[0].image_size++, "overlap");
}

TEST(bundle_image_refusals)
{
	REFUSED(domain->image_size = sizeof(*image) - 1, "image is missing");
	REFUSED(image->magic[0] = 0, "image is missing");
	REFUSED(image->version++, "another version");
	REFUSED(image->flags = BIT(31), "another version");
	REFUSED(image->vcpus = 0, "vCPU");
	REFUSED(image->vcpus = SVA_MAX_VCPUS + 1, "vCPU");
	REFUSED(image->cpuid_rule_count = LAUNCH_CPUID_RULES + 1, "CPUID");
	REFUSED(image->cpuid_rules[0].leaf = 32, "CPUID");
	REFUSED(image->cpuid_rules[2].leaf = 0xc0000000, "CPUID");
	REFUSED(image->cpuid_rules[1].leaf = 0, "CPUID");
}

TEST(bundle_memory_refusals)
{
	REFUSED(image->ram[0].size = 0, "ascending units");
	REFUSED(image->ram[0].size += PAGE_SIZE, "ascending units");
	REFUSED(image->ram[1].base += PAGE_SIZE, "ascending units");
	REFUSED(image->ram[1].base = SAMPLE_RAM_SIZE - UNIT_SIZE, "ascending units");
	REFUSED(image->ram[1].base = LAUNCH_ADDRESS_LIMIT - UNIT_SIZE, "ascending units");
	REFUSED(image->ram[1].size = -UNIT_SIZE, "ascending units");
	REFUSED(image->segments[0].size++, "segment");
	REFUSED(image->segments[0].offset = UINT64_MAX, "segment");
	REFUSED(image->segments[0].address = SAMPLE_RAM_SIZE - 15, "segment");
	REFUSED(image->segments[0].address = UINT64_MAX, "segment");
	REFUSED(image->segments[LAUNCH_SEGMENTS - 1].size = SAMPLE_IMAGE_SIZE + 1, "segment");
}
