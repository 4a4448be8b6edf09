/*
 * Reads and formats a snapshot's values. A snapshot may come from a file, so anything may be
 * missing or of the wrong type: that reads as unknown, which is NAN as a number and "-" as text.
 */
#pragma once

#include <jansson.h>
#include <math.h>
#include <stdbool.h>

#include "shared/util.h"

/* The most items of a list that get a chart or a line each. A saved file may hold any number. */
#define VALUE_MAX_DRAWN 64

#define value_foreach_drawn(array, index, item)                                                 \
	for ((index) = 0; (index) < VALUE_MAX_DRAWN && ((item) = json_array_get(array, index)); \
	     (index)++)

enum unit {
	UNIT_TEXT,
	UNIT_ID,
	UNIT_COUNT,
	UNIT_BYTE_RATE,
	UNIT_RATE,
	UNIT_SHARE,
	UNIT_NS,
	UNIT_BYTES,
};

/* A short string that is returned by value, so that nobody has to free it. */
struct label {
	char s[512];
};

/* A result that is too long is cut between characters. */
struct label label_printf(const char *format, ...) PRINTF_LIKE(1);

/* @path is keys joined by dots; "" is @from itself. */
const json_t *value_at(const json_t *from, const char *path);
/* NAN if the value is unknown, negative or too large for 64 bits. */
double value_number(const json_t *from, const char *path);
/* The same, but 0 in place of NAN. */
double value_amount(const json_t *from, const char *path);
const char *value_string(const json_t *from, const char *path, const char *otherwise);
bool value_is(const json_t *from, const char *path, const char *text);
bool value_flag(const json_t *from, const char *path);
size_t value_length(const json_t *from, const char *path);

/* A key's name gives its unit: "_ns", "_share", "_rate", "bytes", "pid" and so on. */
enum unit value_unit(const char *path);
struct label value_label(const json_t *from, const char *path);
struct label value_text(const json_t *value, enum unit unit);
struct label value_format(double number, enum unit unit);
/* A time from the start, to the millisecond: "3.214 s", or "2:00:03.214" in a long run. */
struct label value_format_moment(double ns);
/* For an axis: "1 ms" in place of "1.00 ms". */
struct label value_format_round(double number, enum unit unit);
/* "waited_ns": 1500 becomes "waited 1.50 us". */
struct label value_named(const char *key, const json_t *value);

/* How much of @size is filled by @part of @whole, from 0 to @size whatever they are. */
unsigned int value_scale(double part, double whole, unsigned int size);
