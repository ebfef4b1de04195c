#include "guest.h"

#define STB_SPRINTF_IMPLEMENTATION
#define STB_SPRINTF_NOFLOAT
#include <stb/stb_sprintf.h>

enum {
	BOCHS_SHUTDOWN_PORT = 0x8900,
	CONSOLE_VECTOR = 0x24,
};

static void wait_for_uart(uint8_t status)
{
	while (!(inb(UART_LSR) & status)) /* a missing UART reads as all ones */
		pause();
}

/* Leaves the FIFOs alone: switching them on drops the input that is already there. */
void console_init(void)
{
	outb(UART_LCR, UART_LCR_DLAB);
	outb(UART_DATA, 1); /* 115200 baud */
	outb(UART_IER, 0);
	outb(UART_LCR, UART_LCR_8N1);
	outb(UART_IER, 0);
	outb(UART_MCR, UART_MCR_DTR_RTS | UART_MCR_OUT2);
}

void console_put(char byte)
{
	wait_for_uart(UART_LSR_HOLDING_EMPTY);
	outb(UART_DATA, byte);
	if (hypervisor != HYPERVISOR_SENKA) /* where both lead to one console */
		outb(DEBUG_PORT, byte);
}

static void ignore_interrupt(struct trap_frame *)
{
	apic_eoi();
}

void console_wait_for_input(void)
{
	if (!inb(UART_IER)) {
		trap_handle(CONSOLE_VECTOR, ignore_interrupt);
		ioapic_route(UART_IRQ, CONSOLE_VECTOR, apic_id());
		outb(UART_IER, UART_IER_RECEIVED);
	}
	while (!(inb(UART_LSR) & UART_LSR_DATA_READY))
		wait_for_interrupt();
}

char console_get(void)
{
	console_wait_for_input();
	return (char)inb(UART_DATA);
}

static char *put_chunk(const char *text, void *buffer, int length)
{
	for (int i = 0; i < length; i++)
		console_put(text[i]);
	return buffer;
}

void vprintf(const char *format, va_list arguments)
{
	char buffer[STB_SPRINTF_MIN];

	stbsp_vsprintfcb(put_chunk, buffer, buffer, format, arguments);
}

void printf(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
}

void guest_exit(int status)
{
	if (hypervisor != HYPERVISOR_SENKA)
		printf("exit %d\n", status);
	wait_for_uart(UART_LSR_IDLE);
	outb(EXIT_PORT, status);
	if (hypervisor == HYPERVISOR_XEN)
		xen_power_off();
	for (const char *letter = "Shutdown"; *letter; letter++)
		outb(BOCHS_SHUTDOWN_PORT, *letter);
	halt_forever();
}

void fatal(const char *format, ...)
{
	va_list arguments;

	printf("fatal: ");
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	printf("\n");
	guest_exit(STATUS_FATAL);
}
