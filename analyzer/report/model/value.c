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
	const json_t *value = value_at(from, path);

	return json_is_true(value);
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
	case UNIT_MOMENT:
		return label_printf("%.3f s", number / 1e9);
	case UNIT_BYTES:
		return label_printf("%s", text_bytes((uint64_t)number).s);
	case UNIT_BYTE_RATE:
		return label_printf("%s/s", text_bytes((uint64_t)number).s);
	default:
		return label_printf("%.0f", number);
	}
}

struct label value_label(const json_t *from, const char *path, enum unit unit)
{
	const json_t *value = value_at(from, path);

	if (unit == UNIT_TEXT)
		return label_printf("%s", value_string(value, "", "-"));
	if (unit == UNIT_FLAG && json_is_boolean(value))
		return label_printf("%s", json_is_true(value) ? "yes" : "no");
	if (unit == UNIT_ID && json_is_integer(value))
		return label_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	return value_format(value_number(value, ""), unit);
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
	static const struct {
		const char *suffix;
		enum unit unit;
		bool spoken;
	} suffixes[] = {
		{ "_ns", UNIT_NS, false },
		{ "share", UNIT_SHARE, true },
		{ "byte_rate", UNIT_BYTE_RATE, true },
		{ "rate", UNIT_RATE, true },
		{ "bytes", UNIT_BYTES, true },
	};
	struct label name = label_printf("%s", key);
	enum unit unit = json_is_string(value) ? UNIT_TEXT : UNIT_COUNT;
	size_t length = strlen(name.s);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes) && unit == UNIT_COUNT; i++) {
		size_t size = strlen(suffixes[i].suffix);

		if (length < size || strcmp(name.s + length - size, suffixes[i].suffix) != 0)
			continue;
		unit = suffixes[i].unit;
		if (!suffixes[i].spoken)
			name.s[length - size] = '\0';
	}
	for (char *at = name.s; (at = strchr(at, '_'));)
		*at = ' ';
	return label_printf("%s %s", name.s, value_label(value, "", unit).s);
}

unsigned int value_scale(double part, double whole, unsigned int size)
{
	if (!(part > 0 && whole > 0))
		return 0;
	return part >= whole ? size : (unsigned int)lround(part / whole * size);
}
