#include "guest.h"
#include "roles.h"

int guest_main(void)
{
	const char *role = option("role");

	if (role && item_is(role, "vandal"))
		return play_vandal();
	if (role && item_is(role, "witness"))
		return play_witness();
	fatal("the command line needs role=vandal or role=witness");
}
