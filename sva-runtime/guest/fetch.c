#include "guest/fetch.h"

#include "guest/paging.h"
#include "guest/vcpu.h"
#include "memory/ram.h"

static const uint8_t *map_code(uint64_t linear)
{
	gpa_t address;

	return paging_translate(linear, PAGING_PEEK, &address) == PAGING_MAPPED ? ram_map(address, FRAME_READ) : NULL;
}

static enum code_size code_size(void)
{
	if (vcpu_in_64_bit_mode())
		return CODE_64;
	return vmread(GUEST_CS_ACCESS) & ACCESS_32_BIT ? CODE_32 : CODE_16;
}

enum fetch_outcome fetch_instruction(struct instruction *instruction)
{
	enum {
		WANTED = LONGEST_INSTRUCTION + 1
	};
	enum code_size code = code_size();
	uint64_t linear = vmread(GUEST_RIP), mask = code == CODE_64 ? UINT64_MAX : UINT32_MAX;
	uint8_t bytes[DECODE_BUFFER] = {};
	uint64_t fetched = 0;

	if (code != CODE_64)
		linear += vmread(GUEST_CS_BASE);
	/* The next page may be unmapped, if the instruction ends before it. */
	while (fetched < WANTED) {
		uint64_t at = (linear + fetched) & mask, size = min(WANTED - fetched, PAGE_SIZE - at % PAGE_SIZE);
		const uint8_t *piece = map_code(at);

		if (!piece)
			break;
		copy_bytes(bytes + fetched, piece, size);
		fetched += size;
	}
	if (!fetched)
		return FETCH_UNMAPPED;
	if (!decode(bytes, code, instruction))
		return FETCH_UNSUPPORTED;
	return instruction->length <= fetched ? FETCH_DECODED : FETCH_UNMAPPED;
}

uint64_t fetch_operand_offset(const struct instruction *instruction)
{
	const struct memory_operand *memory = &instruction->memory;
	uint64_t address = memory->displacement;

	if (memory->base == NEXT_RIP)
		address += vmread(GUEST_RIP) + instruction->length;
	else if (memory->base != NO_REGISTER)
		address += vcpu_register(memory->base);
	if (memory->index != NO_REGISTER)
		address += vcpu_register(memory->index) << memory->scale;
	if (memory->segment >= FS || !vcpu_in_64_bit_mode())
		address += vmread(GUEST_ES_BASE + 2 * memory->segment);
	return address % PAGE_SIZE;
}
