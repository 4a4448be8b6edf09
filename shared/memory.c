#include "shared/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void *memory_check(void *allocated)
{
	if (!allocated) {
		fputs("vgpumon: out of memory; free some, or raise this process's limit\n", stderr);
		exit(1);
	}
	return allocated;
}

/* A request for nothing may return NULL, which must not read as a failure. */
void *memory_zeroed(size_t count, size_t size)
{
	return memory_check(calloc(count ? count : 1, size));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
	return memory_check(reallocarray(memory, count ? count : 1, size));
}

char *memory_printf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return memory_check(text);
}
