/* Any bytes from two guests and the keyboard, on a screen of any size. Every row stays behind its writer's name. */
#include "control/terminal.h"

#include <string.h>

#include "control/keyboard.h"
#include "input.h"

#include <senka/sva.h>

enum {
	FEWEST_COLUMNS = 5
};

struct sva_system sva_system = {.domains = {[1] = {.name = "a"}, [2] = {.name = "b"}}};
extern char __start_domain_private[], __stop_domain_private[];
static char screen[UINT8_MAX + 1][UINT8_MAX + FEWEST_COLUMNS];

enum sva_status sva_screen_put(uint32_t column, uint32_t row, uint32_t character)
{
	assert(column < sva_system.screen_columns && row < sva_system.screen_rows && character >= ' ' &&
	       character <= '~');
	screen[row][column] = (char)character;
	return SVA_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = {data, size};
	struct keyboard keyboard = {};

	memset(__start_domain_private, 0, __stop_domain_private - __start_domain_private);
	memset(screen, 0, sizeof(screen));
	sva_system.screen_columns = FEWEST_COLUMNS + take(&input, 1);
	sva_system.screen_rows = 1 + take(&input, 1);
	terminal_init();
	while (input.left) {
		uint8_t choice = take(&input, 1), byte = take(&input, 1);
		uint32_t domain = 1 + choice % 2;

		if (choice == UINT8_MAX)
			terminal_draw(byte);
		else if (choice == UINT8_MAX - 1)
			terminal_focus(1 + byte % 2);
		else
			terminal_write(domain, byte);
		assert(strlen(keyboard_translate(&keyboard, byte).text) <= 4);
	}
	terminal_draw(UINT32_MAX);
	assert(terminal_is_drawn());
	for (uint32_t row = 0; row < sva_system.screen_rows; row++)
		assert(!memcmp(screen[row], "[a] ", 4) || !memcmp(screen[row], "[b] ", 4) ||
		       !screen[row][strspn(screen[row], " ")]);
	return 0;
}
