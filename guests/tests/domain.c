/* A domain's start, console and end, which the host judges. */
#include "case.h"
#include "legacy_modes.h"

enum {
	PM1A_CONTROL = 0x604,
	PM1_SLEEP_S5 = 5 << 10 | BIT(13),
	RESET_PORT = 0xcf9,
	RESET_VALUE = 6,
	KEYBOARD_COMMAND = 0x64,
	KEYBOARD_RESET = 0xfe,
};

CASE(start, describe)
{
	report("protocol %s", boot_info.by_multiboot ? "multiboot" : "pvh");
	report("cmdline %s", boot_info.command_line);
	report("cpus %u", cpu_count());
	for (unsigned i = 0; i < boot_info.ram_count; i++) {
		const struct range *ram = &boot_info.ram[i];
		volatile uint64_t *last = (volatile uint64_t *)(ram->base + ram->size) - 1;

		report("ram %lu %lu", ram->base, ram->size);
		map_high_address((uint64_t)last);

		const uint64_t before = *last;

		*last = i;
		CHECK_EQUAL(*last, i);
		*last = before;
	}
}

/* `stride` skips bytes, for a large one. */
CASE(module, describe)
{
	const uint64_t stride = option_number("stride", 1);
	uint32_t sum = 1;

	for (uint64_t offset = 0; offset < boot_info.module.size; offset += stride)
		sum = adler32(sum, *(const uint8_t *)(boot_info.module.base + offset));
	report("%lu bytes at %lu sum to %u", boot_info.module.size, boot_info.module.base, sum);
}

/* Sleeps for `delay_us` first. With `chatter`, prints a line after that many bytes. */
CASE(console, digest)
{
	const uint64_t bytes = option_number("bytes", 0);
	const uint64_t chatter = option_number("chatter", UINT64_MAX);
	uint32_t sum = 1;

	sleep_us(option_number("delay_us", 1));
	for (uint64_t count = 1; count <= bytes; count++) {
		sum = adler32(sum, console_get());
		if (count % chatter == 0)
			report("has read %lu", count);
	}
	report("sum %u", sum);
}

/* The input is "ab". */
CASE(console, announced_byte_stays)
{
	console_wait_for_input();
	outb(UART_IER, 0);
	CHECK_EQUAL(inb(UART_DATA), 'a');
	while (!(inb(UART_LSR) & UART_LSR_DATA_READY))
		pause();
	CHECK_EQUAL(inb(UART_DATA), 'b');
}

/* Prints the module, by string I/O. */
CASE(console, recite)
{
	uint64_t address = boot_info.module.base;
	uint64_t count = boot_info.module.size;

	asm volatile("rep outsb" : "+S"(address), "+c"(count) : "d"(DEBUG_PORT) : "memory");
}

CASE(end, status)
{
	sleep_us(option_number("delay_us", 1));
	printf("last words");
	guest_exit((int)option_number("status", 0));
}

CASE(end, power_off)
{
	outw(PM1A_CONTROL, PM1_SLEEP_S5);
	fatal("still on");
}

CASE(end, reset)
{
	outb(RESET_PORT, RESET_VALUE);
	fatal("not reset");
}

CASE(end, triple_fault)
{
	asm volatile("lidt %0; ud2" : : "m"((struct table_pointer){}));
}

CASE(end, task_switch)
{
	switch_task();
}

CASE(end, page_table_outside_ram)
{
	WRITE_REGISTER(cr3, UNASSIGNED_MMIO);
}

CASE(end, code_outside_ram)
{
	asm volatile("lidt %0; jmp *%1" : : "m"((struct table_pointer){}), "r"(UNASSIGNED_MMIO));
}

/* Each byte of input is a command. */
CASE(console, obey)
{
	unsigned pings = 0;

	report("listening");
	for (;;) {
		switch (console_get()) {
		case 'p':
			report("pong %u", ++pings);
			break;
		case 'r':
			end_reset();
			break;
		case 'k':
			outb(KEYBOARD_COMMAND, KEYBOARD_RESET);
			fatal("not reset");
		case 'q':
			return;
		default:
			break;
		}
	}
}
