#include "control/keyboard.h"

enum code {
	CODE_CONTROL = 0x1d,
	CODE_LEFT_SHIFT = 0x2a,
	CODE_SLASH = 0x35,
	CODE_RIGHT_SHIFT = 0x36,
	CODE_ALT = 0x38,
	CODE_CAPS_LOCK = 0x3a,
	CODE_ENTER = 0x1c,
	CODE_HOME = 0x47,
	CODE_UP = 0x48,
	CODE_LEFT = 0x4b,
	CODE_RIGHT = 0x4d,
	CODE_END = 0x4f,
	CODE_DOWN = 0x50,
	CODE_DELETE = 0x53,
	CODE_RELEASED = 0x80,
	CODE_EXTENDED = 0xe0,
	CODE_PAUSE = 0xe1, /* two more bytes follow */
};

/* Each has the next bit for the key on the right. */
enum modifier {
	SHIFT = 1 << 0,
	CONTROL = 1 << 2,
	ALT = 1 << 4,
	CAPS_LOCK = 1 << 6,
};

/* By code, up to the keypad, whose keys always give their digits. */
#define FUNCTION_KEYS_AND_KEYPAD     \
	"\0\0\0\0\0\0\0\0\0\0\0\0\0" \
	"789-456+1230."
static const char plain[] =
	"\0\033"
	"1234567890-=\177\tqwertyuiop[]\r\0asdfghjkl;'`\0\\zxcvbnm,./\0*\0 " FUNCTION_KEYS_AND_KEYPAD;
static const char shifted[] =
	"\0\033!@#$%^&*()_+\177\tQWERTYUIOP{}\r\0ASDFGHJKL:\"~\0|ZXCVBNM<>?\0*\0 " FUNCTION_KEYS_AND_KEYPAD;

static_assert(sizeof(plain) == CODE_DELETE + 2 && sizeof(shifted) == sizeof(plain));

static bool holds(const struct keyboard *keyboard, enum modifier modifier)
{
	return keyboard->held & (modifier | modifier << 1);
}

/* An extended shift is one that the keyboard makes up around a cursor key. */
static uint32_t modifier_of(uint8_t code, bool extended)
{
	switch (code) {
	case CODE_LEFT_SHIFT:
		return extended ? 0 : SHIFT;
	case CODE_RIGHT_SHIFT:
		return extended ? 0 : SHIFT << 1;
	case CODE_CONTROL:
		return extended ? CONTROL << 1 : CONTROL;
	case CODE_ALT:
		return extended ? ALT << 1 : ALT;
	case CODE_CAPS_LOCK:
		return CAPS_LOCK;
	default:
		return 0;
	}
}

static struct key extended_key(const struct keyboard *keyboard, uint8_t code)
{
	bool alt = holds(keyboard, ALT), chord = alt && holds(keyboard, CONTROL);

	switch (code) {
	case CODE_LEFT:
		return alt ? (struct key){.action = KEY_PREVIOUS_DOMAIN} : (struct key){.text = "\033[D"};
	case CODE_RIGHT:
		return alt ? (struct key){.action = KEY_NEXT_DOMAIN} : (struct key){.text = "\033[C"};
	case CODE_DELETE:
		return chord ? (struct key){.action = KEY_REBOOT} : (struct key){.text = "\033[3~"};
	case CODE_END:
		return chord ? (struct key){.action = KEY_POWER_OFF} : (struct key){.text = "\033[F"};
	case CODE_HOME:
		return (struct key){.text = "\033[H"};
	case CODE_UP:
		return (struct key){.text = "\033[A"};
	case CODE_DOWN:
		return (struct key){.text = "\033[B"};
	case CODE_ENTER:
	case CODE_SLASH:
		return (struct key){.text = {plain[code]}};
	default:
		return (struct key){};
	}
}

static struct key ordinary_key(const struct keyboard *keyboard, uint8_t code)
{
	enum {
		CONTROL_BITS = 0x1f
	};
	bool letter = plain[code] >= 'a' && plain[code] <= 'z';
	char character = (holds(keyboard, SHIFT) != (letter && keyboard->caps_lock) ? shifted : plain)[code];

	if (holds(keyboard, CONTROL) && character > '@')
		character &= CONTROL_BITS;
	if (character && holds(keyboard, ALT))
		return (struct key){.text = {'\033', character}};
	return (struct key){.text = {character}};
}

struct key keyboard_translate(struct keyboard *keyboard, uint8_t code)
{
	bool extended = keyboard->extended, released = code & CODE_RELEASED;

	keyboard->extended = code == CODE_EXTENDED;
	if (keyboard->to_skip || code == CODE_PAUSE) {
		keyboard->to_skip = keyboard->to_skip ? keyboard->to_skip - 1 : 2;
		return (struct key){};
	}

	uint32_t modifier = modifier_of(code & (CODE_RELEASED - 1), extended);

	/* A key that is held down repeats. */
	if (modifier == CAPS_LOCK && !released && !holds(keyboard, CAPS_LOCK))
		keyboard->caps_lock = !keyboard->caps_lock;
	keyboard->held = (uint8_t)(released ? keyboard->held & ~modifier : keyboard->held | modifier);
	if (released || code > CODE_DELETE)
		return (struct key){};
	return extended ? extended_key(keyboard, code) : ordinary_key(keyboard, code);
}
