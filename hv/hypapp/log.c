/* Hypapps' lines, on their way through a domain's link to Senka's log. */
#include "base/spinlock.h"
#include "control/control.h"
#include "control/link.h"
#include "control/serial.h"
#include "hypapp/events.h"
#include "hypapp/hypapp.h"
#include "hypapp/layout.h"

#include <stb_sprintf.h>
#include <stdarg.h>

SVA_DOMAIN_PRIVATE static struct spinlock log_lock;

void hypapp_log(const char *format, ...)
{
	struct link *link = link_of(this_domain.id);
	va_list arguments;

	va_start(arguments, format);
	spin_lock(&log_lock);
	if (link_count(&link->log) < LINK_LOG_LINES) {
		char *line = link->log_lines[link->log.added % LINK_LOG_LINES];
		const char *name = hypapp_choice()->name;
		int length = 0;

		for (; length < (int)HYPAPP_NAME_SIZE && name[length]; length++)
			line[length] = name[length];
		line[length++] = ':';
		line[length++] = ' ';
		stbsp_vsnprintf(line + length, LINK_LOG_LINE_SIZE - length, format, arguments);
		link->log.added++;
	} else {
		link->log_lines_dropped++;
	}
	spin_unlock(&log_lock);
	va_end(arguments);
	control_attend_to(this_domain.id);
}

bool hypapps_send_log(uint32_t domain)
{
	struct link *link = link_of(domain);

	if (!link_count(&link->log) && !link->log_lines_dropped)
		return false;
	serial_print(WIRE_LOG, "senka: domain %s: ", sva_system.domains[domain].name);
	if (!link_count(&link->log)) {
		serial_print(WIRE_LOG, "%u lines of its hypapps were dropped\n",
			     atomic_exchange(&link->log_lines_dropped, 0));
		return true;
	}

	const char *line = link->log_lines[link->log.taken % LINK_LOG_LINES];

	/* A line may quote the guest, which must not start one of its own. */
	for (uint32_t index = 0; index < LINK_LOG_LINE_SIZE && line[index]; index++)
		serial_send(WIRE_LOG, (uint8_t)line[index] < ' ' ? ' ' : (uint8_t)line[index]);
	serial_send(WIRE_LOG, '\n');
	link->log.taken++;
	return true;
}
