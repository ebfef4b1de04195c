/* The PIC and the I/O APIC, against their data sheets. */
#include "check.h"
#include "devices/ioapic.h"
#include "devices/pic.h"

static struct pic pic;

static void init_pic(uint8_t master_icw4)
{
	const uint8_t words[2][3] = {{0x20, 4, master_icw4}, {0x28, 2, 1}};

	pic_reset(&pic);
	for (int chip = 0; chip < 2; chip++) {
		uint16_t port = chip ? PIC_SLAVE : PIC_MASTER;

		pic_write(&pic, port, 0x11);
		for (int word = 0; word < 3; word++)
			pic_write(&pic, port + 1, words[chip][word]);
	}
}

static void pulse(uint32_t irq)
{
	pic_set_line(&pic, irq, true);
	pic_set_line(&pic, irq, false);
}

TEST(pic_serves_by_priority_through_the_cascade)
{
	init_pic(1);
	pulse(3);
	pulse(12);
	CHECK_EQUAL(pic_acknowledge(&pic), 0x2c);
	pulse(9);
	CHECK(!pic_output(&pic));
	pulse(1);
	CHECK_EQUAL(pic_acknowledge(&pic), 0x21);
	pic_write(&pic, PIC_MASTER, 0x0b);
	CHECK_EQUAL(pic_read(&pic, PIC_MASTER), 0x06);
	pic_write(&pic, PIC_MASTER, 0x20);
	pic_write(&pic, PIC_MASTER, 0x62);
	CHECK_EQUAL(pic_acknowledge(&pic), 0x29);
	CHECK_EQUAL(pic_acknowledge(&pic), 0x27); /* spurious */
}

TEST(pic_special_nesting_lets_the_slave_interrupt_itself)
{
	init_pic(0x11);
	pulse(12);
	CHECK_EQUAL(pic_acknowledge(&pic), 0x2c);
	pulse(9);
	CHECK_EQUAL(pic_acknowledge(&pic), 0x29);
}

TEST(pic_rotates_and_polls)
{
	init_pic(3);
	pic_write(&pic, PIC_MASTER, 0x80);
	for (int round = 0; round < 4; round++) {
		pulse(1);
		pulse(5);
		CHECK_EQUAL(pic_acknowledge(&pic), round % 2 ? 0x25 : 0x21);
	}
	pic_write(&pic, PIC_MASTER, 0xc0);
	pulse(0);
	pic_write(&pic, PIC_MASTER, 0x0c);
	CHECK_EQUAL(pic_read(&pic, PIC_MASTER), 0x81);
}

TEST(pic_masks_and_levels)
{
	init_pic(1);
	pic_write(&pic, PIC_ELCR, 0xff);
	CHECK_EQUAL(pic_read(&pic, PIC_ELCR), 0xf8);
	pulse(4);
	CHECK(!pic_output(&pic));
	pic_set_line(&pic, 4, true);
	pic_set_line(&pic, 6, true);
	CHECK_EQUAL(pic_acknowledge(&pic), 0x24);
	pic_write(&pic, PIC_MASTER, 0x20);
	CHECK_EQUAL(pic_acknowledge(&pic), 0x24);
	pic_write(&pic, PIC_MASTER + 1, 0x10);
	CHECK(!pic_output(&pic));
	pic_write(&pic, PIC_MASTER, 0x68); /* special mask mode */
	CHECK_EQUAL(pic_acknowledge(&pic), 0x26);
}

static struct ioapic ioapic;

static uint32_t write_register(uint8_t index, uint32_t value)
{
	return ioapic_write(&ioapic, IOAPIC_SELECT, index) | ioapic_write(&ioapic, IOAPIC_WINDOW, value);
}

static uint32_t after_writing_ones(uint8_t index)
{
	write_register(index, UINT32_MAX);
	return ioapic_read(&ioapic, IOAPIC_WINDOW);
}

TEST(ioapic_writable_bits)
{
	ioapic_reset(&ioapic);
	CHECK_EQUAL(after_writing_ones(2), 0);
	CHECK_EQUAL(after_writing_ones(0), 0x0f000000);
	CHECK_EQUAL(after_writing_ones(2), 0x0f000000);
	CHECK_EQUAL(after_writing_ones(1), 0x00170020);
	CHECK_EQUAL(after_writing_ones(0x3e), 0x0001afff);
	CHECK_EQUAL(after_writing_ones(0x3f), 0xff000000);
}

TEST(ioapic_forgets_a_masked_edge)
{
	ioapic_reset(&ioapic);
	CHECK_EQUAL(ioapic_set_line(&ioapic, 3, true) | write_register(0x16, 0x40), 0);
	CHECK_EQUAL(ioapic_set_line(&ioapic, 3, true) | ioapic_set_line(&ioapic, 3, false), 0);
	CHECK_EQUAL(ioapic_set_line(&ioapic, 3, true), 8);
}

TEST(ioapic_repeats_a_level_until_it_falls)
{
	ioapic_reset(&ioapic);
	CHECK_EQUAL(ioapic_set_line(&ioapic, 3, true), 0);
	CHECK_EQUAL(write_register(0x16, APIC_LEVEL_TRIGGERED | 0x40), 8);
	ioapic_accepted(&ioapic, 3);
	CHECK_EQUAL(ioapic_set_line(&ioapic, 3, false) | ioapic_set_line(&ioapic, 3, true), 0);
	CHECK_EQUAL(ioapic_eoi(&ioapic, 0x41), 0);
	CHECK_EQUAL(ioapic_write(&ioapic, IOAPIC_EOI, 0x40), 8);
	ioapic_accepted(&ioapic, 3);
	CHECK_EQUAL(ioapic_set_line(&ioapic, 3, false) | ioapic_eoi(&ioapic, 0x40), 0);
}
