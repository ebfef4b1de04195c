/* Output, input and the end of the domain. */
#pragma once

#include <stdarg.h>

enum {
	UART_DATA = 0x3f8,
	UART_IER = 0x3f9,
	UART_IIR = 0x3fa,
	UART_LCR = 0x3fb,
	UART_MCR = 0x3fc,
	UART_LSR = 0x3fd,
	UART_SCRATCH = 0x3ff,
	UART_IRQ = 4,

	UART_IER_RECEIVED = 0x01,
	UART_IER_SENT = 0x02,
	UART_LCR_8N1 = 0x03,
	UART_LCR_DLAB = 0x80,
	UART_MCR_DTR_RTS = 0x03,
	UART_MCR_OUT2 = 0x08,
	UART_LSR_DATA_READY = 0x01,
	UART_LSR_HOLDING_EMPTY = 0x20,
	UART_LSR_IDLE = 0x40,

	DEBUG_PORT = 0xe9,
	EXIT_PORT = 0xf4,
	STATUS_FATAL = 99,
};

void console_init(void);
void console_put(char byte);
/* These sleep until a byte has arrived. */
void console_wait_for_input(void);
char console_get(void);
[[gnu::format(printf, 1, 2)]] void printf(const char *format, ...);
[[gnu::format(printf, 1, 0)]] void vprintf(const char *format, va_list arguments);
[[noreturn]] void guest_exit(int status);
[[noreturn, gnu::format(printf, 1, 2)]] void fatal(const char *format, ...);
