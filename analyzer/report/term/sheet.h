/*
 * Styled lines of a fixed width: what the text report prints and the terminal view paints. Text
 * that the character set cannot show becomes "\xNN". Beyond ASCII, the locale must be UTF-8.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <wchar.h>

#include "shared/util.h"

#define SHEET_MAX_COLUMNS 512

enum charset {
	CHARSET_ASCII,
	CHARSET_CONSOLE, /* Unicode, drawn with only what the Linux console's font has */
	CHARSET_UNICODE,
};

/* One colour and any of the attributes. */
enum tone {
	TONE_PLAIN = 0,
	TONE_RED = 1,
	TONE_GREEN = 2,
	TONE_YELLOW = 3,
	TONE_BLUE = 4,
	TONE_MAGENTA = 5,
	TONE_CYAN = 6,
	TONE_ORANGE = 7,
	TONE_BROWN = 8,
	TONE_COLORS,
	TONE_COLOR_MASK = 15,
	TONE_BOLD = 1 << 4,
	TONE_DIM = 1 << 5,
	TONE_REVERSE = 1 << 6, /* with a colour, black on it: legible on light and dark screens */

	TONE_HOST = TONE_MAGENTA,
	TONE_GUEST = TONE_CYAN,
};

/* The number of a tone's colour on a terminal that has @colors of them. */
static inline int tone_color(unsigned int tone, int colors)
{
	if ((tone & TONE_COLOR_MASK) == TONE_ORANGE)
		return colors < 256 ? TONE_YELLOW : 208;
	if ((tone & TONE_COLOR_MASK) == TONE_BROWN)
		return colors < 256 ? TONE_RED : 137;
	return (int)(tone & TONE_COLOR_MASK);
}

enum symbol {
	SYMBOL_SPACE,
	SYMBOL_RULE,
	SYMBOL_FULL,
	SYMBOL_SOLID,
	SYMBOL_HOLLOW,
	SYMBOL_TRACK,
	SYMBOL_CUT,
	SYMBOL_DOWN,
	SYMBOL_UP,
};

struct glyph {
	wchar_t character;
	unsigned int tone;
};

struct line {
	struct glyph *glyphs;
	unsigned int count, room;
	unsigned int width;
};

struct sheet {
	unsigned int columns;
	enum charset charset;
	struct line *lines; /* the finished ones */
	size_t count, room;
	struct line open;
};

/* The caller calls sheet_free(). */
struct sheet sheet_make(unsigned int columns, enum charset charset);
void sheet_free(struct sheet *sheet);

/* These add to the open line, and drop what does not fit. */
void sheet_put(struct sheet *sheet, unsigned int tone, const char *text);
void sheet_glyph(struct sheet *sheet, unsigned int tone, wchar_t character);
void sheet_repeat(struct sheet *sheet, unsigned int tone, enum symbol symbol, unsigned int count);
void sheet_pad(struct sheet *sheet, unsigned int tone, unsigned int column);
/* In exactly @width columns, with a mark where the text is cut. */
void sheet_left(struct sheet *sheet, unsigned int tone, const char *text, unsigned int width);
void sheet_right(struct sheet *sheet, unsigned int tone, const char *text, unsigned int width);
/* Adds line @index of @from, if it has one. */
void sheet_copy(struct sheet *sheet, const struct sheet *from, size_t index);

void sheet_newline(struct sheet *sheet);
/* Goes on over further lines, indented to where it began, and finishes the last. */
void sheet_wrap(struct sheet *sheet, unsigned int tone, const char *text);

unsigned int sheet_room(const struct sheet *sheet);
unsigned int sheet_measure(const struct sheet *sheet, const char *text);
void sheet_print(const struct sheet *sheet, FILE *out, bool color);
