/* The machine's own screen, keyboard and power, from end to end in the simulation. */
#include "sim/panel.h"

#include "check.h"
#include "control/keyboard.h"
#include "devices/uart.h"
#include "sim/sim.h"

#include <senka/wire.h>
#include <stdio.h>
#include <string.h>

#define CONTROL_ALT_DELETE "\x1d\x38\xe0\x53"
#define CONTROL_ALT_END    "\x1d\x38\xe0\x4f"
#define ALT_RIGHT          "\x38\xe0\x4d\xe0\xcd\xb8"
#define ALT_LEFT           "\x38\xe0\x4b\xe0\xcb\xb8"

enum {
	EXIT_PORT = 0xf4,
	FLOOD_LINES = 1000
};

static const char *scripts[3];
static uint8_t status;

static void print(const char *text)
{
	for (; *text; text++) {
		while (!(guest_in(UART_PORT + UART_LSR) & LSR_HOLDING_EMPTY))
			continue;
		guest_out(UART_PORT + UART_DATA, *text);
	}
}

static void print_then_echo(uint32_t)
{
	guest_touch(0);
	guest_start_apic();
	print(scripts[guest_domain()]);
	for (;; guest_sleep_until(sim_now + MS))
		while (guest_in(UART_PORT + UART_LSR) & LSR_DATA_READY)
			print((char[]){(char)guest_in(UART_PORT + UART_DATA), 0});
}

static void boot_with(const char *first, const char *second)
{
	scripts[1] = first;
	scripts[2] = second;
	sim_add_screen();
	sim_add_domain((struct sim_domain){print_then_echo, .name = "a"});
	if (second)
		sim_add_domain((struct sim_domain){print_then_echo, .name = "b"});
	sim_boot((struct sim_machine){});
	sim_run(SECOND);
}

TEST(screen_follows_a_line_editor)
{
	boot_with(
		"\033[1;32mgreen\033[0m\r\nwrong\b\b\b\033[Jite\r\nabcdef\033[3DX\033[1CY\r\n1\t2\r\ncaf\xc3\xa9\033(B\r\n$ ",
		nullptr);
	CHECK(sim_screen_has_row("[a] green") && sim_screen_has_row("[a] write") && sim_screen_has_row("[a] abcXeY"));
	CHECK(sim_screen_has_row("[a] 1       2") && sim_screen_has_row("[a] caf?") && sim_screen_has_row("[a] $ _"));
}

TEST(screen_lines_cannot_be_forged_or_erased)
{
	char forger[200];

	CHECK(snprintf(forger, sizeof(forger), "\b\b\b\033[99D\033[A\033[H\033[2J\rsenka: one\n%76ssenka: two\n", "") >
	      0);
	boot_with("honest\n", forger);
	CHECK(sim_screen_has_row("[a] honest") && sim_screen_has_row("[b] senka: one") &&
	      sim_screen_has_row("[b] senka: two"));
	CHECK(!strncmp(sim_screen_row(0), "senka: Ctrl+Alt+End", 19));
}

static void flood_and_end(uint32_t)
{
	char line[40];

	guest_touch(0);
	for (int number = 1; number <= FLOOD_LINES; number++) {
		CHECK(snprintf(line, sizeof(line), "line %d of a long kernel log\r\n", number) > 0);
		print(line);
	}
	guest_out(EXIT_PORT, status);
}

static void boot_flood(enum sva_power when_done)
{
	sva_system.when_done = when_done;
	sim_add_domain((struct sim_domain){flood_and_end, .name = "a"});
	sim_boot((struct sim_machine){});
}

/* At 115200 baud this would take 2.7 s. */
TEST(screen_without_a_uart_scrolls_quickly_and_then_rests)
{
	sim_panel.lacks_uart = true;
	sim_add_screen();
	boot_flood(SVA_POWER_STAY);
	sim_run(SECOND);
	CHECK(!strcmp(sim_screen_row(0), "[a] line 977 of a long kernel log"));
	CHECK(!strcmp(sim_screen_row(SIM_ROWS - 1), "senka: a has ended with status 0 (exit)"));

	uint64_t drawn = sim_panel.cells_drawn;

	sim_run(SECOND);
	CHECK(sim_panel.cells_drawn == drawn && sim_panel.power == SVA_POWER_STAY);
}

TEST(keyboard_types_to_the_chosen_domain)
{
	boot_with("a> ", "b> ");
	sim_press("\x2a\x23\xa3\xaa\x17\x97");
	sim_press(ALT_RIGHT "\x02\x82");
	CHECK(sim_screen_has_row("[a] a> Hi") && sim_screen_has_row("[b] b> 1_"));
	sim_press(ALT_RIGHT "\x03\x83" ALT_LEFT "\x04\x84");
	host_type(2, "4", 1);
	sim_run(100 * MS);
	CHECK(sim_screen_has_row("[a] a> Hi2") && sim_screen_has_row("[b] b> 134_"));
}

static void check_keys(const char *codes, const char *expected)
{
	struct keyboard keyboard = {};
	char typed[32] = "";

	for (; *codes; codes++)
		strlcat(typed, keyboard_translate(&keyboard, (uint8_t)*codes).text, sizeof(typed));
	if (strcmp(typed, expected) != 0)
		check_fail(__FILE__, __LINE__, "typed `%s`, not `%s`", typed, expected);
}

TEST(keyboard_modifiers_and_odd_keys)
{
	check_keys("\x01\x02\x0e\x0f\x1c\x2b\x39\x47\x53\x3b\x58", "\0331\177\t\r\\ 7.");
	check_keys("\x1d\x2e\x9d\x2e", "\003c");
	check_keys("\x2a\x36\xaa\x02\xb6\x02", "!1");             /* both shifts */
	check_keys("\x3a\x3a\xba\x1e\x02\x2a\x1e", "A1a");        /* Caps Lock repeats */
	check_keys("\xe0\x2a\xe0\x48\x1e\xe0\xaa", "\033[Aa");    /* a made-up shift */
	check_keys("\xe1\x1d\x45\x1e\xe1\x9d\xc5\xfa\x1e", "aa"); /* Pause, and an acknowledgement */
}

TEST(uart_without_an_interrupt_is_polled)
{
	static char text[3000];

	memset(text, 'x', sizeof(text));
	sva_system.serial_polled = true;
	boot_with("", nullptr);
	host_type(1, text, sizeof(text));
	sim_run(SECOND);
	CHECK_EQUAL(host_received(WIRE_CONSOLE + 1)->length, sizeof(text));
}

TEST(power_goes_off_after_the_last_byte)
{
	boot_flood(SVA_POWER_OFF);
	sim_run(4 * SECOND);
	CHECK(sim_panel.power == SVA_POWER_OFF && host_saw("done 0\ndown\n"));
	CHECK(strstr(host_received(WIRE_CONSOLE + 1)->bytes, "line 1000 of a long kernel log\r\n"));
}

TEST(power_stays_on_after_a_failure)
{
	status = 7;
	boot_flood(SVA_POWER_OFF);
	sim_run(4 * SECOND);
	CHECK(sim_panel.power == SVA_POWER_STAY && host_saw("done 7\n"));
}

TEST(power_reboots_after_a_failure_if_told_to)
{
	status = 7;
	boot_flood(SVA_POWER_RESET);
	sim_run(4 * SECOND);
	CHECK(sim_panel.power == SVA_POWER_RESET);
}

TEST(power_request_stops_running_and_paused_domains)
{
	boot_with("", "");
	host_ask("pause 2");
	CHECK(!strcmp(host_ask("host-reboot"), "{}"));
	sim_run(SECOND);
	CHECK(sim_panel.power == SVA_POWER_RESET && host_saw("ended 1 0 stopped") && host_saw("ended 2 0 stopped"));
}

TEST(power_without_soft_off_says_so_and_can_still_reset)
{
	sim_panel.cannot_turn_off = true;
	boot_with("", nullptr);
	sim_press(CONTROL_ALT_END);
	sim_run(SECOND);
	CHECK(sim_screen_has_row("senka: the firmware does not say how. It is safe to turn the machine off."));
	sim_press(CONTROL_ALT_DELETE);
	sim_run(SECOND);
	CHECK(sim_panel.power == SVA_POWER_RESET);
}
