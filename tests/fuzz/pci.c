/* A PC with a switch and a reserved region, with damage anywhere in its DMAR table and its configuration spaces. */
#include "input.h"
#include "parts.h"

static void build_machine(void)
{
	model_reset();
	part_unit(1, false);
	part_scope(true, AT(0, 1, 0));
	part_unit(0, true);
	part_reserved(HOST_RAM_END, HOST_RAM_END + 0xfff);
	part_scope(false, AT(0, 3, 1));
	part_with_acs(part_endpoint(AT(0, 3, 0), NETWORK));
	part_with_acs(part_endpoint(AT(0, 3, 1), NETWORK));
	part_with_acs(part_bridge(AT(0, 1, 0), 1, PCI_EXP_TYPE_ROOT_PORT));
	part_bridge(AT(1, 0, 0), 2, PCI_EXP_TYPE_UPSTREAM);
	part_with_acs(part_bridge(AT(2, 0, 0), 3, PCI_EXP_TYPE_DOWNSTREAM));
	part_with_acs(part_bridge(AT(2, 1, 0), 4, PCI_EXP_TYPE_DOWNSTREAM));
	part_endpoint(AT(3, 0, 0), NETWORK);
	part_endpoint(AT(4, 0, 0), NETWORK);
	part_ask(1, LAUNCH_BY_ADDRESS, AT(3, 0, 0));
	part_ask(2, 0, 0);
}

static void check_device(const struct sva_host_device *shown)
{
	const struct device *device = model_device(shown->domain, shown->slot);
	const struct host_function *function = &device->host;

	assert(function->setting_count <= LENGTH(function->settings));
	for (uint32_t i = 0; i < function->setting_count; i++)
		assert(function->settings[i].address - function->config < PCI_CFG_SPACE_EXP_SIZE);
	assert(function->msi_capability + 3 <= LAUNCH_CONFIG_WORDS);
	assert((uint64_t)function->vectors * PCI_MSIX_ENTRY_SIZE <= function->table.size ||
	       !device->template.msix_capability);
	for (uint64_t at = function->table.base; at < function->table.base + function->table.size; at += 8)
		assert(!model_ept_entry(shown->domain, at) && model_bar_page_entry(shown->domain, at));
	for (uint32_t i = 0; i < PCI_STD_NUM_BARS; i++)
		assert(!function->bars[i].size ||
		       (function->bars[i].base >= LAUNCH_HOST_BARS &&
			fits(function->bars[i].base, function->bars[i].size, LAUNCH_COMMON_CONFIG)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	enum {
		DAMAGED_CONFIG = ACS_AT + 8
	};
	struct input input = {data, size};

	build_machine();
	while (input.left) {
		uint32_t target = take(&input, 1) % (2 * model.function_count + 4);
		struct model_function *function = &model.functions[target / 2];

		if (target >= 2 * model.function_count)
			damage(&input, model.dmar, model.dmar_size);
		else
			damage(&input, target % 2 ? function->writable : function->config, DAMAGED_CONFIG);
	}
	if (model_boot())
		return 0;
	for (uint32_t i = 0; i < sva_iommu.device_count; i++)
		check_device(&sva_iommu.devices[i]);
	/* No RAM is bound yet. */
	for (uint32_t i = 0; i < model.function_count && model.units[0].status; i++)
		assert(model_dma(model.functions[i].address, 0) == BLOCKED &&
		       model_dma(model.functions[i].address, HOST_RAM_END - 1) == BLOCKED);
	FOR_EACH_FUNCTION(one)
		FOR_EACH_FUNCTION(other)
			assert(!one->owner || !other->owner || one->owner == other->owner ||
			       !pci_can_reach(one, other));
	return 0;
}
