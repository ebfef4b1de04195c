#include "guest.h"
#include "roles.h"

int guest_main(void)
{
	const char *role = option("role");

	if (role && item_is(role, "vandal"))
		return play_vandal();
	if (role && item_is(role, "witness"))
		return play_witness();
	if (role && item_is(role, "stormer"))
		return play_stormer();
	fatal("the command line needs role=vandal, role=witness or role=stormer");
}
