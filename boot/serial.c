#include "serial.h"

#include "boot.h"
#include "host/cpu.h"
#include "host/ports.h"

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

static void ioapic_write(uintptr_t ioapic, uint32_t index, uint32_t value)
{
	enum {
		IOWIN = 0x10
	};

	mmio_store(ioapic, index);
	mmio_store(ioapic + IOWIN, value);
}

void serial_route_interrupt(const struct acpi *acpi)
{
	enum {
		MASTER_PIC_MASK = 0x21,
		SLAVE_PIC_MASK = 0xa1,
		REDIRECTION_TABLE = 0x10,
		ACTIVE_LOW = 1 << 13
	};
	uint32_t entry = REDIRECTION_TABLE + 2 * acpi->ioapic_pin;

	if (!acpi->ioapic_address || cpus[0].apic_id >= UINT8_MAX)
		boot_fail("no I/O APIC can bring the serial line's interrupt to the boot CPU");
	outb(MASTER_PIC_MASK, UINT8_MAX);
	outb(SLAVE_PIC_MASK, UINT8_MAX);
	ioapic_write(acpi->ioapic_address, entry + 1, cpus[0].apic_id << 24);
	ioapic_write(acpi->ioapic_address, entry, VECTOR_SERIAL | (acpi->active_low ? ACTIVE_LOW : 0));
}
