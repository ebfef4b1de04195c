/* The only host devices that the core reaches. Neither can start DMA, an SMI or an INIT. */
#pragma once

#include "base.h"

enum uart_register {
	UART_DATA,
	UART_INTERRUPT_ENABLE,
	UART_FIFO_CONTROL,
	UART_LINE_CONTROL,
	UART_MODEM_CONTROL,
	UART_LINE_STATUS,
	UART_MODEM_STATUS,
	UART_SCRATCH,
	UART_REGISTERS,
};

enum uart_bit {
	UART_8N1 = 0x03,
	UART_DIVISOR_LATCH = 0x80,
	UART_FIFO_EMPTY = 0x20,
	UART_ALL_SENT = 0x40,
};

uint32_t ports_serial_read(uint32_t offset);
void ports_serial_write(uint32_t offset, uint32_t value);
uint32_t ports_clock_read(uint32_t index);
