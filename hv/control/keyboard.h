/* Turns a PS/2 keyboard's scan codes (set 1, US layout) into what a terminal would send. */
#pragma once

#include <stdint.h>

enum key_action {
	KEY_TEXT,
	KEY_NEXT_DOMAIN,     /* Alt+Right */
	KEY_PREVIOUS_DOMAIN, /* Alt+Left */
	KEY_REBOOT,          /* Ctrl+Alt+Delete */
	KEY_POWER_OFF,       /* Ctrl+Alt+End */
};

struct key {
	enum key_action action;
	char text[8]; /* ends with a zero; empty for most codes */
};

struct keyboard {
	uint8_t held; /* modifiers */
	uint8_t to_skip;
	bool extended;
	bool caps_lock;
};

struct key keyboard_translate(struct keyboard *keyboard, uint8_t code);
