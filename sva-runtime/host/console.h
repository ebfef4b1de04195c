/* The machine's own screen and keyboard. The core can neither read the one nor write to the other's controller. */
#pragma once

#include "base.h"

enum {
	GLYPH_WIDTH = 8,
	GLYPH_HEIGHT = 16,
	PIXEL_SIZE = 4
};

enum sva_status screen_put(uint32_t column, uint32_t row, uint32_t character);
/* For the runtime's last words, which run from the top and end at the bottom. */
void screen_print(uint8_t character);
int32_t keyboard_read(void);
