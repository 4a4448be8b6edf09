/* Taking pieces off the front of some text. A call that fails takes nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "shared/util.h"

/* Not terminated. */
struct slice {
	const char *at, *end;
};

static inline size_t text_length(struct slice text)
{
	return (size_t)(text.end - text.at);
}

static inline bool text_is_space(char c)
{
	return c == ' ' || c == '\t';
}

static inline bool text_is_word(char c)
{
	return (c >= '_' && c <= 'z' && c != '`') || (c >= '0' && c <= '9') ||
	       (c >= 'A' && c <= 'Z');
}

/* True if there were any. */
static inline bool text_take_spaces(struct slice *text)
{
	const char *start = text->at, *at = start;

	/* Columns are padded with many. */
	while (text->end - at >= 4 && !memcmp(at, "    ", 4))
		at += 4;
	while (at < text->end && text_is_space(*at))
		at++;
	text->at = at;
	return at > start;
}

static inline struct slice text_trim(struct slice text)
{
	text_take_spaces(&text);
	while (text.end > text.at && text_is_space(text.end[-1]))
		text.end--;
	return text;
}

static inline bool text_take(struct slice *text, const char *word)
{
	size_t length = strlen(word);

	if (text_length(*text) < length || memcmp(text->at, word, length) != 0)
		return false;
	text->at += length;
	return true;
}

/* Drops all up to the end of the first @word. */
static inline bool text_take_through(struct slice *text, const char *word)
{
	const char *found = memmem(text->at, text_length(*text), word, strlen(word));

	if (found)
		text->at = found + strlen(word);
	return found;
}

static inline unsigned int text_digit(char c)
{
	if (c >= '0' && c <= '9')
		return (unsigned int)(c - '0');
	c |= 'a' - 'A';
	return c >= 'a' && c <= 'f' ? (unsigned int)(c - 'a' + 10) : 16;
}

/* Fails on overflow. */
static inline bool text_take_digits(struct slice *text, unsigned int base, uint64_t *value)
{
	const char *at = text->at;
	uint64_t sum = 0;

	/* Most numbers are decimal, and 19 such digits cannot overflow. */
	for (const char *end = at + MIN(text_length(*text), 19);
	     base == 10 && at < end && (unsigned char)(*at - '0') < 10; at++)
		sum = 10 * sum + (unsigned char)(*at - '0');
	for (; (base != 10 || at - text->at >= 19) && at < text->end && text_digit(*at) < base;
	     at++)
		if (__builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, text_digit(*at), &sum))
			return false;
	if (at == text->at)
		return false;
	text->at = at;
	*value = sum;
	return true;
}

/* The same, with a minus sign if there is one, and in hexadecimal after "0x". */
static inline bool text_take_number(struct slice *text, unsigned int base, uint64_t *value)
{
	struct slice rest = *text;
	bool negative = text_take(&rest, "-");

	if (text_take(&rest, "0x") || base == 16 ? !text_take_digits(&rest, 16, value) :
						   !text_take_digits(&rest, 10, value))
		return false;
	if (negative)
		*value = -*value;
	*text = rest;
	return true;
}
