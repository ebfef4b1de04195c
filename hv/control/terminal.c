/* A guest can edit only the line that it is writing, after its name, so it cannot forge or erase another's. */
#include "control/terminal.h"

#include "base/util.h"

#include <senka/sva.h>
#include <string.h>

enum {
	MAX_COLUMNS = 160,
	MAX_ROWS = 64,
	TAB_WIDTH = 8,
	ESCAPE = 0x1b,
	DELETE = 0x7f,
};

static_assert(MAX_ROWS <= 64, "`stale_rows` is one word");

enum parse_state : uint8_t {
	IN_TEXT,
	AFTER_ESCAPE,
	IN_SEQUENCE, /* after ESC [ */
};

struct writer {
	uint64_t line; /* counted from 1 since boot; 0 if it has none open */
	uint8_t margin;
	uint8_t column; /* may be just past the end */
	uint8_t parameter;
	enum parse_state state;
};

SVA_CONTROL_PRIVATE static struct {
	char lines[MAX_ROWS][MAX_COLUMNS]; /* a ring, with zeros for blanks */
	char shown[MAX_ROWS][MAX_COLUMNS]; /* by row */
	struct writer writers[SVA_MAX_DOMAINS];
	uint64_t last_line;
	uint64_t stale_rows;
	uint32_t columns, rows;
	uint32_t next_row; /* to draw; it goes round, so that a flood starves no row */
	uint32_t focus;
} terminal;

static uint64_t top_line(void)
{
	return max(terminal.last_line, terminal.rows) - terminal.rows + 1;
}

static void mark_all_stale(void)
{
	terminal.stale_rows = UINT64_MAX >> (64 - terminal.rows);
}

static void mark_stale(const struct writer *writer)
{
	if (writer->line >= top_line())
		terminal.stale_rows |= BIT(writer->line - top_line());
}

void terminal_init(void)
{
	terminal.columns = (uint32_t)min(sva_system.screen_columns, MAX_COLUMNS);
	terminal.rows = (uint32_t)min(sva_system.screen_rows, MAX_ROWS);
	mark_all_stale();
}

static char *text_of(const struct writer *writer)
{
	return terminal.lines[writer->line % MAX_ROWS];
}

/* The last column is never the name's. */
static void add_to_margin(struct writer *writer, const char *text)
{
	for (; *text && writer->margin + 1U < terminal.columns; text++)
		text_of(writer)[writer->margin++] = *text;
}

static void open_line(struct writer *writer, uint32_t domain)
{
	mark_stale(writer);
	writer->line = ++terminal.last_line;
	writer->margin = 0;
	memset(text_of(writer), 0, MAX_COLUMNS);
	if (domain != TERMINAL_LOG) {
		add_to_margin(writer, "[");
		add_to_margin(writer, sva_system.domains[domain].name);
		add_to_margin(writer, "] ");
	}
	writer->column = writer->margin;
	if (terminal.last_line > terminal.rows)
		mark_all_stale();
}

static void move_left(struct writer *writer, uint32_t count)
{
	writer->column -= (uint8_t)min(count, (uint64_t)(writer->column - writer->margin));
}

static void move_right(struct writer *writer, uint32_t count)
{
	writer->column = (uint8_t)min(writer->column + count, terminal.columns);
}

/* The sequences of ECMA-48 that a line editor needs. All others are dropped. */
static void continue_sequence(struct writer *writer, uint8_t byte)
{
	uint32_t count = (uint32_t)max(writer->parameter, 1);

	if (byte >= '0' && byte <= '9')
		writer->parameter = (uint8_t)min(writer->parameter * 10U + byte - '0', UINT8_MAX);
	if (byte < '@')
		return;
	writer->state = IN_TEXT;
	if (byte == 'C')
		move_right(writer, count);
	else if (byte == 'D')
		move_left(writer, count);
	else if (byte == 'J' || byte == 'K')
		memset(text_of(writer) + writer->column, 0, MAX_COLUMNS - writer->column);
}

static void put_text(struct writer *writer, uint32_t domain, uint8_t byte)
{
	enum {
		FIRST_UTF8_LEAD = 0xc0
	};

	if (byte == '\n') {
		mark_stale(writer);
		writer->line = 0;
	} else if (byte == '\r') {
		writer->column = writer->margin;
	} else if (byte == '\b') {
		move_left(writer, 1);
	} else if (byte == '\t') {
		move_right(writer, TAB_WIDTH - (uint32_t)(writer->column - writer->margin) % TAB_WIDTH);
	} else if (byte == ESCAPE) {
		writer->state = AFTER_ESCAPE;
	} else if ((byte >= ' ' && byte < DELETE) || byte >= FIRST_UTF8_LEAD) {
		if (writer->column == terminal.columns)
			open_line(writer, domain);
		text_of(writer)[writer->column++] = (char)(byte < DELETE ? byte : '?');
	}
}

void terminal_write(uint32_t domain, uint8_t byte)
{
	struct writer *writer = &terminal.writers[domain];

	if (writer->line < top_line())
		open_line(writer, domain);
	if (writer->state == IN_TEXT || byte < ' ') {
		writer->state = IN_TEXT;
		put_text(writer, domain, byte);
	} else if (writer->state == IN_SEQUENCE) {
		continue_sequence(writer, byte);
	} else if (byte >= '0') {
		writer->state = byte == '[' ? IN_SEQUENCE : IN_TEXT;
		writer->parameter = 0;
	}
	mark_stale(writer);
}

void terminal_focus(uint32_t domain)
{
	terminal.focus = domain;
	mark_all_stale();
}

static char wanted_at(uint64_t line, uint32_t column)
{
	const struct writer *focused = &terminal.writers[terminal.focus];
	char character = terminal.lines[line % MAX_ROWS][column];

	if (line == focused->line && column == focused->column)
		return '_';
	return (char)(character ? character : ' ');
}

void terminal_draw(uint32_t cells)
{
	for (; terminal.stale_rows; terminal.next_row = (terminal.next_row + 1) % terminal.rows) {
		uint32_t row = terminal.next_row;

		for (uint32_t column = 0; terminal.stale_rows & BIT(row) && column < terminal.columns; column++) {
			char wanted = wanted_at(top_line() + row, column);

			if (terminal.shown[row][column] == wanted)
				continue;
			if (!cells--) {
				terminal.next_row = (row + 1) % terminal.rows;
				return;
			}
			sva_screen_put(column, row, (uint8_t)wanted);
			terminal.shown[row][column] = wanted;
		}
		terminal.stale_rows &= ~BIT(row);
	}
}

bool terminal_is_drawn(void)
{
	return !terminal.stale_rows;
}
