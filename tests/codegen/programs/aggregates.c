/* The source names no memory function here: the back end adds the calls, and string instructions. */
#include "harness.h"

struct page {
	uint64_t words[512];
};

static struct page pages[2];

void core_main(void)
{
	struct page *first = OPAQUE(&pages[0]);
	struct page *second = OPAQUE(&pages[1]);
	uint64_t words[200];

	first->words[511] = 5;
	*second = *OPAQUE(first);
	*first = (struct page){};
	CHECK(OPAQUE(first)->words[511] == 0 && OPAQUE(second)->words[511] == 5);

	__builtin_memset_inline(words, 1, sizeof(words));
	CHECK(OPAQUE(&words[0])[199] == 0x0101010101010101);
}
