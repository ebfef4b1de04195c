#include "made_up_bundle.h"

#include <assert.h>
#include <stdlib.h>

static const struct launch_header image = {
	.magic = LAUNCH_MAGIC,
	.version = LAUNCH_VERSION,
	.vcpus = 2,
	.cpuid_rule_count = 3,
	.ram = {{0, SAMPLE_RAM_SIZE}, {1ULL << 32, SAMPLE_RAM_SIZE}},
	.mmio = {{0xfec00000, SVA_PAGE_SIZE}},
	.segments = {{.address = 0x100000, .offset = SAMPLE_IMAGE_SIZE - 16, .size = 16}},
	.cpuid_rules = {{.leaf = 1}, {.leaf = 0x40000000}, {.leaf = 0x80000001}},
};

static_assert(sizeof(image) <= SAMPLE_IMAGE_SIZE);

struct bundle *sample_bundle(void)
{
	struct bundle *bundle = calloc(1, SAMPLE_BUNDLE_SIZE);

	assert(bundle);
	*bundle = (struct bundle){
		.magic = BUNDLE_MAGIC,
		.version = BUNDLE_VERSION,
		.domain_count = SAMPLE_DOMAINS,
		.serial_port = 0x3f8,
		.serial_irq = 4,
		.serial_divisor = 1,
	};
	for (uint32_t i = 0; i < SAMPLE_DOMAINS; i++) {
		bundle->domains[i] = (struct bundle_domain){
			.name = {(char)('a' + i)},
			.image_offset = (uint64_t)((char *)sample_image(bundle, i) - (char *)bundle),
			.image_size = SAMPLE_IMAGE_SIZE,
			.weight = 1,
		};
		*sample_image(bundle, i) = image;
	}
	return bundle;
}
