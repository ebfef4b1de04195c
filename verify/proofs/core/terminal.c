/* The text on the host's screen: any byte from a guest, in any state. */
#include "machine.h"

SHRINK(MAX_COLUMNS, 6);
SHRINK(MAX_ROWS, 2);
OPTION("--unwind 8");
UNWIND(terminal_draw, 1, 4);

#define memset(to, value, size) fill(to, value, size)

static void fill(char *to, char value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		to[i] = value;
}

#include "control/terminal.c"

enum sva_status sva_screen_put(uint32_t column, uint32_t row, uint32_t)
{
	check(column < sva_system.screen_columns && row < sva_system.screen_rows, "the cell is on the screen");
	return SVA_OK;
}

static bool is_valid(const struct writer *writer)
{
	return writer->margin <= writer->column && writer->column <= terminal.columns &&
	       writer->margin < terminal.columns && writer->line <= terminal.last_line &&
	       within(terminal.stale_rows, BIT(terminal.rows) - 1);
}

static void any_terminal(void)
{
	havoc(terminal);
	sva_system.screen_columns = 1 + any(uint8_t);
	sva_system.screen_rows = 1 + any(uint8_t);
	sva_system.domains[1].name[0] = 'a';
	terminal_init();
	terminal_focus(1);
	assume(is_valid(&terminal.writers[1]) && terminal.next_row < terminal.rows && terminal.last_line < BIT(63));
}

PROOF(terminal_write)
{
	any_terminal();

	const struct writer *writer = &terminal.writers[1], before = *writer;
	uint64_t line = any(uint64_t), last_line = terminal.last_line;
	uint32_t column = any_below(MAX_COLUMNS);
	char character = terminal.lines[line % MAX_ROWS][column];

	terminal_write(1, any(uint8_t));
	check(is_valid(writer), "the cursor stays between the name and the edge");
	if (line >= top_line() && line <= last_line && (line != before.line || column < before.margin))
		check(terminal.lines[line % MAX_ROWS][column] == character, "no name and no other line changes");
}

PROOF(terminal_draw)
{
	any_terminal();
	terminal_draw(any(uint8_t));
	check(terminal_is_drawn() == !terminal.stale_rows && terminal.next_row < terminal.rows, "it can go on later");
}
