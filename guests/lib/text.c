#include "text.h"

void *memcpy(void *to, const void *from, size_t size)
{
	void *cursor = to;

	asm volatile("rep movsb" : "+D"(cursor), "+S"(from), "+c"(size) : : "memory");
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	void *cursor = to;

	asm volatile("rep stosb" : "+D"(cursor), "+c"(size) : "a"(byte) : "memory");
	return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		int difference = ((const unsigned char *)left)[i] - ((const unsigned char *)right)[i];

		if (difference)
			return difference;
	}
	return 0;
}

size_t strlen(const char *text)
{
	size_t length = 0;

	while (text[length])
		length++;
	return length;
}

size_t item_length(const char *item)
{
	size_t length = 0;

	while (item[length] && item[length] != ',' && item[length] != ' ')
		length++;
	return length;
}

bool item_is(const char *item, const char *name)
{
	return item_length(item) == strlen(name) && !memcmp(item, name, strlen(name));
}

const char *item_next(const char *item)
{
	item += item_length(item);
	return *item == ',' ? item + 1 : nullptr;
}
