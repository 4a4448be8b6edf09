#include "shared/text.h"

#include <iconv.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "shared/util.h"

/* iswprint() would need a locale, and a static binary in a bare guest has none. */
static bool is_inert(wchar_t c)
{
	bool reorders = (c >= 0x200b && c <= 0x200f) || (c >= 0x2028 && c <= 0x202e) ||
			(c >= 0x2060 && c <= 0x2069) || c == 0x61c || c == 0xfeff;

	return c >= 0xa0 && c <= 0x10ffff && !reorders;
}

/* The length of the printable character at @bytes, or 0. */
static size_t printable_length(const char *bytes)
{
	char *in = (char *)bytes;
	size_t in_left = strnlen(bytes, 4), out_left = sizeof(wchar_t);
	wchar_t c = 0;
	char *out = (char *)&c;
	iconv_t decoder;

	if ((unsigned char)*bytes < 0x80)
		return *bytes >= ' ' && *bytes != 0x7f;
	decoder = iconv_open("WCHAR_T", "UTF-8");
	if ((intptr_t)decoder == -1)
		return 0;
	iconv(decoder, &in, &in_left, &out, &out_left);
	iconv_close(decoder);
	return is_inert(c) ? (size_t)(in - bytes) : 0;
}

char *text_escape(char *out, size_t room, const char *bytes)
{
	size_t used = 0;

	while (*bytes) {
		size_t length = printable_length(bytes);

		if (used + (length ? length : 4) >= room)
			break;
		if (length) {
			memcpy(out + used, bytes, length);
			used += length;
			bytes += length;
		} else {
			used += (size_t)sprintf(out + used, "\\x%02x", (unsigned char)*bytes++);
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
