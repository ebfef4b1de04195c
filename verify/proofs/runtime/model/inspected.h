/* A vCPU's world in which the domain may be inspectable, and its window. */
#pragma once

#define INSPECTED
#include "exit_model.h"

#include "inspect/registers.c"

/* A copy's far end is checked when it is made, with its size. */
static uint8_t window_byte;
static uint32_t window_address, window_copies;
static bool copied_to_window;

uint8_t *window_pointer(uint32_t address)
{
	window_address = address;
	return &window_byte;
}

static bool reaches(const void *start, size_t size)
{
	if (start == &window_byte)
		return fits(window_address, size, BIT(32));
	if (__CPROVER_same_object(start, &piece))
		return fits(memory.mapped % PAGE_SIZE, size, PAGE_SIZE);
	return __CPROVER_r_ok(start, size);
}

void copy_bytes(void *to, const void *from, size_t size)
{
	check(reaches(to, size) && reaches(from, size), "a copy stays in the window, its page and its buffer");
	check(implies(__CPROVER_same_object(to, &piece), memory.writable), "a read-only mapping is not written");
	window_copies += to == &window_byte || from == &window_byte;
	copied_to_window = to == &window_byte;
}

/* Ends an intrinsic, and returns whether it succeeded. */
static bool inspected(enum sva_status status)
{
	check(implies(!(my_domain.header.flags & LAUNCH_INSPECTABLE), status == SVA_DENIED && !window_copies),
	      "a protected domain is not inspected");
	check(implies(status != SVA_OK, !window_copies), "a failure copies nothing");
	return succeeded(status);
}
