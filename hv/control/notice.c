#include "control/notice.h"

#include "base/spinlock.h"
#include "control/control.h"
#include "control/link.h"
#include "control/serial.h"
#include "domain.h"

SVA_DOMAIN_PRIVATE static struct {
	struct spinlock lock;
	uint32_t count; /* in this launch; they are the last in the link */
} given;

void notice_reset(void)
{
	given.count = 0;
}

static bool was_given(const struct link *link, struct notice notice)
{
	for (uint32_t age = 1; age <= given.count; age++) {
		const struct notice *old = &link->notices[(link->notice.added - age) % LINK_NOTICES];

		if (old->format == notice.format && old->number == notice.number)
			return true;
	}
	return false;
}

void control_notice(const char *format, uint32_t number)
{
	struct link *link = link_of(this_domain.id);
	struct notice notice = {format, number};

	spin_lock(&given.lock);
	if (given.count < LINK_NOTICES && link_count(&link->notice) < LINK_NOTICES && !was_given(link, notice)) {
		link->notices[link->notice.added % LINK_NOTICES] = notice;
		link->notice.added++;
		given.count++;
	}
	spin_unlock(&given.lock);
	control_attend_to(this_domain.id);
}

bool notice_send(uint32_t domain)
{
	struct link *link = link_of(domain);

	if (!link_count(&link->notice))
		return false;

	struct notice notice = link->notices[link->notice.taken % LINK_NOTICES];

	serial_print(WIRE_LOG, "senka: domain %s: ", sva_system.domains[domain].name);
	serial_print(WIRE_LOG, notice.format, notice.number);
	serial_send(WIRE_LOG, '\n');
	link->notice.taken++;
	return true;
}
