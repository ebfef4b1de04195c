/* Starts a Csmith program, whose only output is one printf() of its checksum. */
#include "harness.h"

#include <stdarg.h>

int main(void);
int printf(const char *format, ...);

int printf(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	sva_output(va_arg(arguments, unsigned));
	va_end(arguments);
	return 0;
}

void core_main(void)
{
	sva_exit(main());
}
