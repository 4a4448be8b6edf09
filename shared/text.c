#include "shared/text.h"

#include <ctype.h>
#include <iconv.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "shared/memory.h"
#include "shared/util.h"

/* iswprint() and mbrtowc() would need a locale, and a static binary in a bare guest has none. */
static bool is_printable(wchar_t c)
{
	bool reorders = (c >= 0x200b && c <= 0x200f) || (c >= 0x2028 && c <= 0x202e) ||
			(c >= 0x2060 && c <= 0x2069) || c == 0x61c || c == 0xfeff;

	return (c >= ' ' && c < 0x7f) || (c >= 0xa0 && c <= 0x10ffff && !reorders);
}

/* How many bytes at the start of @bytes are printable characters that fit in @room bytes. */
static size_t printable_length(const char *bytes, size_t room)
{
	wchar_t characters[64];
	char *in = (char *)bytes, *out = (char *)characters;
	size_t in_left = strnlen(bytes, room), out_left = sizeof(characters), length = 0;
	iconv_t decoder;

	/* Nearly all text is ASCII, which needs no decoding. */
	while (length < in_left && (unsigned char)bytes[length] < 0x80 &&
	       is_printable(bytes[length]))
		length++;
	if (length)
		return length;
	decoder = iconv_open("WCHAR_T", "UTF-8");
	memory_check((intptr_t)decoder == -1 ? NULL : decoder);
	iconv(decoder, &in, &in_left, &out, &out_left);
	iconv_close(decoder);
	for (const wchar_t *c = characters; c < (wchar_t *)out && is_printable(*c); c++)
		length += 1 + (*c >= 0x80) + (*c >= 0x800) + (*c >= 0x10000);
	return length;
}

char *text_escape(char *out, size_t room, const char *bytes)
{
	size_t used = 0;

	while (*bytes && used + 1 < room) {
		size_t length = printable_length(bytes, room - used - 1);

		if (length) {
			memcpy(out + used, bytes, length);
			used += length;
			bytes += length;
		} else if (used + strlen("\\xNN") < room) {
			used += (size_t)sprintf(out + used, "\\x%02x", (unsigned char)*bytes++);
		} else {
			break;
		}
	}
	out[used] = '\0';
	return out;
}

struct text text_name(const char *name)
{
	struct text text;

	text_escape(text.s, sizeof(text.s), name);
	return text;
}

static struct text scaled(double value, double step, const char *const *units, bool whole)
{
	struct text text;
	int decimals;

	for (; value >= 999.5 && units[1]; units++) {
		value /= step;
		whole = false;
	}
	if (whole || value >= 99.95)
		decimals = 0;
	else
		decimals = value >= 9.995 ? 1 : 2;
	snprintf(text.s, sizeof(text.s), "%.*f%s", decimals, value, *units);
	return text;
}

const char *text_for_shell(const char *name)
{
	for (const char *at = name; *at; at++)
		if ((unsigned char)*at >= 0x80 || !(isalnum(*at) || strchr("+-._", *at)))
			return "FILE";
	return name;
}

struct text text_duration(uint64_t ns)
{
	static const char *const units[] = { " ns", " us", " ms", " s", NULL };
	static const char *const long_units[] = { " min", " h", NULL };

	if (ns >= 1000 * NS_PER_S)
		return scaled((double)ns / 60e9, 60, long_units, false);
	return scaled((double)ns, 1000, units, true);
}

struct text text_bytes(uint64_t bytes)
{
	static const char *const units[] = { " B", " KiB", " MiB", " GiB", " TiB", " PiB", NULL };

	return scaled((double)bytes, 1024, units, true);
}

struct text text_quantity(double value)
{
	static const char *const units[] = { "", "k", "M", "G", "T", NULL };

	return scaled(value, 1000, units, value == __builtin_floor(value));
}
