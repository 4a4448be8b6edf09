#include "analyzer/report/model/value.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "shared/text.h"

#define LARGEST_FIGURE 1.8e19
#define LARGEST_EXACT_COUNT 9999999

struct label label_printf(const char *format, ...)
{
	struct label label;
	char whole[sizeof(label.s) + 8];
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(whole, sizeof(whole), format, arguments);
	va_end(arguments);
	if ((size_t)length < sizeof(label.s))
		memcpy(label.s, whole, (size_t)length + 1);
	else
		text_escape(label.s, sizeof(label.s), whole);
	return label;
}

const json_t *value_at(const json_t *from, const char *path)
{
	while (from && *path) {
		size_t length = strcspn(path, ".");

		from = json_object_getn(from, path, length);
		path += length + (path[length] == '.');
	}
	return from;
}

double value_number(const json_t *from, const char *path)
{
	const json_t *value = value_at(from, path);
	double number = json_number_value(value);

	return json_is_number(value) && number >= 0 && number <= LARGEST_FIGURE ? number : NAN;
}

double value_amount(const json_t *from, const char *path)
{
	return fmax(value_number(from, path), 0);
}

const char *value_string(const json_t *from, const char *path, const char *otherwise)
{
	const char *text = json_string_value(value_at(from, path));

	return text ? text : otherwise;
}

bool value_is(const json_t *from, const char *path, const char *text)
{
	return !strcmp(value_string(from, path, ""), text);
}

bool value_flag(const json_t *from, const char *path)
{
	return json_is_true(value_at(from, path));
}

size_t value_length(const json_t *from, const char *path)
{
	return json_array_size(value_at(from, path));
}

static bool needs_decimal(double share)
{
	return (share > 0 && share < 0.0995) || (share >= 0.995 && share < 0.9995);
}

struct label value_format(double number, enum unit unit)
{
	if (!(number >= 0 && number <= LARGEST_FIGURE))
		return label_printf("-");
	switch (unit) {
	case UNIT_COUNT:
		if (number > LARGEST_EXACT_COUNT || number != floor(number))
			return label_printf("%s", text_quantity(number).s);
		return label_printf("%.0f", number);
	case UNIT_RATE:
		return label_printf("%s/s", text_quantity(number).s);
	case UNIT_SHARE:
		return label_printf("%.*f%%", needs_decimal(number), number * 100);
	case UNIT_NS:
		return label_printf("%s", number > 0 ? text_duration((uint64_t)number).s : "0");
	case UNIT_BYTES:
		return label_printf("%s", text_bytes((uint64_t)number).s);
	case UNIT_BYTE_RATE:
		return label_printf("%s/s", text_bytes((uint64_t)number).s);
	default:
		return label_printf("%.0f", number);
	}
}

/* Whether the last word of @key is @word. Words are joined by "_" or ".". */
static bool key_ends_in(const char *key, const char *word)
{
	size_t before = excess(strlen(key), strlen(word));

	return !strcmp(key + before, word) && (!before || strchr("_.", key[before - 1]));
}

enum unit value_unit(const char *path)
{
	static const char *const endings[][16] = {
		[UNIT_TEXT] = { "", "^", "name", "type", "kind", "owner", "pairing", "reply",
				"fenced", "backed", "exited" },
		[UNIT_ID] = { "id", "pid", "tid", "cpu", "device", "scanout", "seqno", "fence",
			      "context", "resource", "format", "priority" },
		[UNIT_COUNT] = { "count" },
		[UNIT_BYTE_RATE] = { "byte_rate" },
		[UNIT_RATE] = { "rate" },
		[UNIT_SHARE] = { "share" },
		[UNIT_NS] = { "ns", "sum", "min", "mean", "p50", "p90", "p99", "p999" },
		[UNIT_BYTES] = { "bytes" },
	};

	for (enum unit unit = 0; unit < ARRAY_SIZE(endings); unit++)
		for (const char *const *word = endings[unit]; *word; word++)
			if (key_ends_in(path, *word))
				return unit;
	return !strcmp(path, "max") || strstr(path, "_ns.") ? UNIT_NS : UNIT_COUNT;
}

struct label value_text(const json_t *value, enum unit unit)
{
	if (json_is_string(value))
		return label_printf("%s", json_string_value(value));
	if (json_is_boolean(value))
		return label_printf("%s", json_is_true(value) ? "yes" : "no");
	if (unit == UNIT_ID && json_is_integer(value))
		return label_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	return value_format(value_number(value, ""), unit);
}

struct label value_label(const json_t *from, const char *path)
{
	return value_text(value_at(from, path), value_unit(path));
}

struct label value_format_moment(double ns)
{
	double ms = round(ns / 1e6);

	if (isnan(ms))
		return label_printf("-");
	if (ms < 1000e3)
		return label_printf("%.3f s", ms / 1e3);
	return label_printf("%.0f:%02.0f:%06.3f", floor(ms / 3600e3),
			    floor(fmod(ms, 3600e3) / 60e3), fmod(ms, 60e3) / 1e3);
}

struct label value_format_round(double number, enum unit unit)
{
	struct label label = value_format(number, unit);
	char *point = strchr(label.s, '.');
	char *end, *kept;

	if (!point)
		return label;
	end = point + 1 + strspn(point + 1, "0123456789");
	for (kept = end; kept[-1] == '0';)
		kept--;
	memmove(kept - 1 == point ? point : kept, end, strlen(end) + 1);
	return label;
}

struct label value_named(const char *key, const json_t *value)
{
	struct label name = label_printf("%s", key);

	/* A reply's code is known by its hexadecimal form, from the kernel's log. */
	if (!strcmp(key, "reply") && json_is_number(value))
		return label_printf("reply 0x%04x",
				    (unsigned int)fmin(value_amount(value, ""), UINT32_MAX));
	if (key_ends_in(name.s, "ns"))
		name.s[excess(strlen(name.s), strlen("_ns"))] = '\0';
	for (char *at = name.s; (at = strchr(at, '_'));)
		*at = ' ';
	return label_printf("%s %s", name.s, value_text(value, value_unit(key)).s);
}

unsigned int value_scale(double part, double whole, unsigned int size)
{
	if (!(part > 0 && whole > 0))
		return 0;
	return part >= whole ? size : (unsigned int)lround(part / whole * size);
}
