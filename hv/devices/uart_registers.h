/* The 16550A's registers, for the guests' model and the host's driver. */
#pragma once

enum uart_register {
	UART_DATA = 0,
	UART_IER = 1,
	UART_IIR = 2,
	UART_FCR = 2,
	UART_LCR = 3,
	UART_MCR = 4,
	UART_LSR = 5,
	UART_MSR = 6,
	UART_SCRATCH = 7,
};

enum {
	UART_FIFO_SIZE = 16,

	IER_RECEIVED = 0x01,
	IER_TRANSMITTER_EMPTY = 0x02,
	IER_LINE_STATUS = 0x04,
	IER_MODEM_STATUS = 0x08,

	IIR_MODEM_STATUS = 0x00,
	IIR_NONE = 0x01,
	IIR_TRANSMITTER_EMPTY = 0x02,
	IIR_RECEIVED = 0x04,
	IIR_LINE_STATUS = 0x06,
	IIR_TIMEOUT = 0x0c,
	IIR_FIFOS_ON = 0xc0,

	FCR_ENABLE = 0x01,
	FCR_CLEAR_RECEIVER = 0x02,
	FCR_TRIGGER_4 = 0x40,
	FCR_TRIGGER = 0xc0,

	LCR_8N1 = 0x03,
	LCR_DLAB = 0x80,

	MCR_DTR = 0x01,
	MCR_RTS = 0x02,
	MCR_OUT1 = 0x04,
	MCR_OUT2 = 0x08, /* on a PC, connects the interrupt */
	MCR_LOOPBACK = 0x10,

	LSR_DATA_READY = 0x01,
	LSR_OVERRUN = 0x02,
	LSR_HOLDING_EMPTY = 0x20,
	LSR_TRANSMITTER_EMPTY = 0x40,

	MSR_CTS = 0x10, /* each has a bit four places lower that tells of a change */
	MSR_DSR = 0x20,
	MSR_RI = 0x40,
	MSR_DCD = 0x80,
};
