#include "serial.h"

#include <x86/instructions.h>

#include "boot.h"
#include "host/ports.h"
#include "ioapic.h"

void serial_init(uint16_t port, uint8_t divisor)
{
	enum {
		FIFOS_ON_AND_CLEAR = 0x07,
		DTR_RTS_OUT2 = 0x0b
	};

	host.serial_port = port;
	ports_serial_write(UART_LINE_CONTROL, UART_DIVISOR_LATCH);
	ports_serial_write(UART_DATA, divisor);
	ports_serial_write(UART_INTERRUPT_ENABLE, 0);
	ports_serial_write(UART_LINE_CONTROL, UART_8N1);
	ports_serial_write(UART_INTERRUPT_ENABLE, 0);
	ports_serial_write(UART_FIFO_CONTROL, FIFOS_ON_AND_CLEAR);
	ports_serial_write(UART_MODEM_CONTROL, DTR_RTS_OUT2);
}

void serial_route_interrupt(const struct acpi *acpi, uint32_t isa_irq)
{
	enum {
		MASTER_PIC_MASK = 0x21,
		SLAVE_PIC_MASK = 0xa1
	};

	outb(MASTER_PIC_MASK, UINT8_MAX);
	outb(SLAVE_PIC_MASK, UINT8_MAX);
	boot_system()->serial_polled = !isa_irq || !ioapic_route(acpi, isa_irq, VECTOR_SERIAL);
}
