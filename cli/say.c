#include "cli/say.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "shared/text.h"

#define MESSAGE_MAX 1536

static void (*diversion)(void *context, const char *text);
static void *diversion_context;

void say_divert(void (*to)(void *context, const char *text), void *context)
{
	diversion = to;
	diversion_context = context;
}

/* Avoids stdio, since a thread stuck on a frozen terminal would hold stderr's lock. */
void say_directly(const char *text)
{
	dprintf(STDERR_FILENO, "vgpumon: %s\n", text);
}

void say(const char *format, ...)
{
	char raw[MESSAGE_MAX], text[2 * MESSAGE_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	text_escape(text, sizeof(text), raw);
	if (diversion)
		diversion(diversion_context, text);
	else
		say_directly(text);
}
