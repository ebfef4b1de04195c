/* Instructions that exit to the core, run with a secret in every register bit that they do not use. */
#pragma once

#include "orders.h"

/* In the I/O APIC's page, but no register of it. */
#define DEVICE_MMIO 0xfec00800UL

enum {
	RAX,
	RCX,
	RDX,
	RBX,
	FLAGS, /* in RSP's place */
	RBP,
	RSI,
	RDI,
};

#define REGISTER_COUNT 16

struct registers {
	uint64_t of[REGISTER_COUNT];
};

struct exit_form {
	const char *name;
	void (*code)(void);
	enum sva_exit_reason reason;
	uint64_t address;
	uint32_t size; /* 0 if the record shows none */
};

extern const struct exit_form exit_forms[];
extern const unsigned exit_form_count;

struct registers registers_before(const struct exit_form *form, uint32_t salt);
/* In exit_code.S. Loads the registers, calls the code, and stores them again. */
void run_with(struct registers *registers, void (*code)(void));
/* What the architecture says of each, given the reply. */
struct registers registers_after(const struct exit_form *form, struct registers before, uint64_t reply);
struct sva_exit record_for(const struct exit_form *form, const struct registers *before);
