/* What the compiler expects of a C library, and lists on the command line. */
#pragma once

#include <stddef.h>

void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *left, const void *right, size_t size);
size_t strlen(const char *text);

/* A list has commas between its items, and ends at a space. */
size_t item_length(const char *item);
bool item_is(const char *item, const char *name);
/* Null after the last one. */
const char *item_next(const char *item);
