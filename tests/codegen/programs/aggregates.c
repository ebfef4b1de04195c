/* The source names no memory function here: the back end adds the calls, and string instructions. */
#include "harness.h"

struct page {
	uint64_t words[512];
};

static struct page pages[2];

__attribute__((cold)) static NOINLINE void clear_in_few_bytes(uint64_t (*words)[15])
{
	__builtin_memset(*words, 0, sizeof(*words));
}

void core_main(void)
{
	struct page *first = OPAQUE(&pages[0]);
	struct page *second = OPAQUE(&pages[1]);
	uint64_t words[15] = {[14] = 1};

	first->words[511] = 5;
	*second = *OPAQUE(first);
	*first = (struct page){};
	CHECK(OPAQUE(first)->words[511] == 0 && OPAQUE(second)->words[511] == 5);

	clear_in_few_bytes(OPAQUE(&words));
	CHECK(words[14] == 0);
}
