/* The block device against the model disk of tests/block/, where the input makes every choice. */
#include "../block/rig.h"
#include "input.h"

static struct input input;

static uint64_t pick(uint64_t limit)
{
	return take(&input, limit <= 256 ? 1 : 3) % limit;
}

static bool has_input(void)
{
	return input.left;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	input = (struct input){data, size};
	rig.pick = pick;
	rig_compare_with_model(has_input);
	return 0;
}
