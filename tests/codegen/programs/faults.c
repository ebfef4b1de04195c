/* A core with deliberate bugs. Standard input chooses one and gives it an operand. */
#include "harness.h"

enum fault {
	SMASH_RETURN,
	SMASH_SPILLS,
	WILD_STORE,
	WILD_LOAD,
	NEGATIVE_CONSTANT,
	FORGED_CALL,
	TRAP
};
enum {
	DIVERTED = 42,
	OVERRUN_WORDS = 8
};

static void of_another_type(uint64_t unused)
{
	(void)unused;
	sva_exit(DIVERTED);
}

static void legitimate(void)
{
	sva_output(1);
}

static NOINLINE void fill(volatile uint64_t *words, size_t count, uint64_t value)
{
	for (size_t i = 0; i < count; i++)
		words[i] = value;
}

static NOINLINE void smash_return(uint64_t target)
{
	uint64_t words[2];

	fill(OPAQUE(&words[0]), OPAQUE(OVERRUN_WORDS), target);
}

/* Zeroes the stack below a local, where the values that live across the preserve_none call are spilled. */
static NOINLINE void smash_spills(void)
{
	uint64_t words[4];
	uint64_t a = sva_opaque(1);
	uint64_t b = sva_opaque(20);
	uint64_t c = sva_opaque(300);

	sva_clobbering_add(0, 0);
	volatile uint64_t *below = OPAQUE(&words[0]) - 2;
	below[0] = below[1] = 0;
	sva_clobbering_add(0, 0);
	sva_output(sva_opaque(a) + sva_opaque(b) + sva_opaque(c));
}

static NOINLINE void run(enum fault fault, uint64_t operand)
{
	switch (fault) {
	case SMASH_RETURN:
		smash_return(operand);
		break;
	case SMASH_SPILLS:
		smash_spills();
		break;
	case WILD_STORE:
		*(volatile uint64_t *)operand = DIVERTED;
		sva_output(sva_protected_word());
		break;
	case WILD_LOAD:
		sva_output(*(volatile uint64_t *)operand);
		break;
	case NEGATIVE_CONSTANT: /* for the verifier only: Linux maps nothing there */
		*(volatile uint64_t *)0xffffffffc0000000 = operand;
		break;
	case FORGED_CALL:
		((void (*)(void))operand)();
		break;
	case TRAP:
		__builtin_trap();
	}
}

void core_main(void)
{
	uint64_t room_to_overrun[OVERRUN_WORDS];

	sva_opaque((uintptr_t)room_to_overrun);
	sva_opaque((uintptr_t)of_another_type);
	sva_opaque((uintptr_t)legitimate);

	enum fault fault = sva_input();
	run(fault, sva_input());
}

/* Its address is never taken, so it has no label. */
__attribute__((used)) static void unlabelled(void)
{
	sva_exit(DIVERTED);
}
