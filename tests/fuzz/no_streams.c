/* For the control thread of a system without streams. streams.c tries the real carrier. */
#include "streams/carrier.h"

void carrier_reset(void)
{
}

void carrier_receive(uint8_t)
{
}

bool carrier_send(uint32_t)
{
	return false;
}
