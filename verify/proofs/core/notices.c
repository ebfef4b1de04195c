/* A domain's lines for the log, at any positions of their ring. */
#include "identity.h"
#include "links.h"
#include "locking.h"

UNWIND(was_given, 0, 3);

#include "control/control.h"
#include "control/serial.h"

static uint32_t lines;

#define serial_print(channel, ...) check((channel) == WIRE_LOG, "a notice goes to the log")
#define serial_send(channel, byte) (lines++)
#define control_attend_to(domain)  (void)(domain)

#include "control/notice.c"

PROOF(notices)
{
	struct link *link = &links[OWN_DOMAIN];
	uint32_t number = any(uint32_t);

	any_identity();
	sva_system.domain_count = SVA_MAX_DOMAINS;
	link->notice.added = link->notice.taken = any(uint32_t);
	notice_reset();
	for (uint32_t time = 0; time < 2; time++) {
		control_notice("%u", number);
		notice_send(OWN_DOMAIN);
	}
	check(lines == 1 && !given.lock.held, "it is said once in a launch");
}
