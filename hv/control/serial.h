/* The host's 16550 and the channels on it (senka/wire.h). Only the control thread calls these. */
#pragma once

#include <senka/wire.h>
#include <stdint.h>

enum {
	SERIAL_PIECE_SIZE = 1536 /* the most that may be sent each time serial_wants_more() is true */
};

struct serial_byte {
	uint8_t channel;
	uint8_t value;
};

void serial_init(void);

/* A pass is: begin, receive, send while it wants more, end. */
void serial_begin(void);
/* False when no more has arrived. */
bool serial_receive(struct serial_byte *byte);
bool serial_wants_more(void);
void serial_send(uint8_t channel, uint8_t value);
__attribute__((format(printf, 2, 3))) void serial_print(uint8_t channel, const char *format, ...);
/* Feeds the transmitter. True if it is busy; it then interrupts when it is not. */
bool serial_end(void);

/* For a host that has just attached: names the channel again before the next byte. */
void serial_forget_channel(void);
