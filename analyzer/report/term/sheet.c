#include "analyzer/report/term/sheet.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "shared/memory.h"

/* For each charset, in the order of enum symbol. */
static const wchar_t *const symbols[] = {
	[CHARSET_ASCII] = L" -##=.~-+",
	[CHARSET_CONSOLE] = L" ─█■=·~▼▲",
	[CHARSET_UNICODE] = L" ─█■□·…▼▲",
};

/* One character of a text as it is shown: itself, or the escape of one byte. */
struct shown_char {
	wchar_t characters[5];
	unsigned int width;
	size_t bytes;
};

static struct shown_char next_char(const struct sheet *sheet, const char *text)
{
	struct shown_char shown = { .characters = { (unsigned char)*text },
				    .width = 1,
				    .bytes = 1 };
	mbstate_t state = { 0 };

	if (*text >= ' ' && *text <= '~')
		return shown;
	if (sheet->charset != CHARSET_ASCII) {
		size_t bytes = mbrtowc(shown.characters, text, MB_LEN_MAX, &state);

		if (bytes <= MB_LEN_MAX && wcwidth(*shown.characters) >= 0) {
			shown.width = (unsigned int)wcwidth(*shown.characters);
			shown.bytes = bytes;
			return shown;
		}
	}
	shown.width = (unsigned int)swprintf(shown.characters, ARRAY_SIZE(shown.characters),
					     L"\\x%02x", (unsigned char)*text);
	return shown;
}

/* How many bytes of @text fit in @room columns, and in @width how many columns those take. */
static size_t fit(const struct sheet *sheet, const char *text, unsigned int room,
		  unsigned int *width)
{
	size_t bytes = 0;

	for (*width = 0; text[bytes];) {
		struct shown_char shown = next_char(sheet, text + bytes);

		if (shown.width > room - *width)
			break;
		*width += shown.width;
		bytes += shown.bytes;
	}
	return bytes;
}

struct sheet sheet_make(unsigned int columns, enum charset charset)
{
	return (struct sheet){ .columns = columns, .charset = charset };
}

void sheet_free(struct sheet *sheet)
{
	for (size_t i = 0; i < sheet->count; i++)
		free(sheet->lines[i].glyphs);
	free(sheet->lines);
	free(sheet->open.glyphs);
	*sheet = sheet_make(sheet->columns, sheet->charset);
}

unsigned int sheet_room(const struct sheet *sheet)
{
	return sheet->columns - sheet->open.width;
}

unsigned int sheet_measure(const struct sheet *sheet, const char *text)
{
	unsigned int width;

	fit(sheet, text, UINT_MAX, &width);
	return width;
}

void sheet_glyph(struct sheet *sheet, unsigned int tone, wchar_t character)
{
	unsigned int width = character < 0x80 ? 1 : (unsigned int)wcwidth(character);
	struct line *line = &sheet->open;

	if (width > sheet_room(sheet))
		return;
	if (line->count == line->room) {
		line->room = 2 * line->room + 80;
		line->glyphs = memory_resize(line->glyphs, line->room, sizeof(*line->glyphs));
	}
	line->glyphs[line->count++] = (struct glyph){ character, tone };
	line->width += width;
}

static void put_bytes(struct sheet *sheet, unsigned int tone, const char *text, size_t size)
{
	for (size_t at = 0; at < size;) {
		struct shown_char shown = next_char(sheet, text + at);

		for (const wchar_t *character = shown.characters; *character; character++)
			sheet_glyph(sheet, tone, *character);
		at += shown.bytes;
	}
}

void sheet_put(struct sheet *sheet, unsigned int tone, const char *text)
{
	sheet_left(sheet, tone, text, sheet_measure(sheet, text));
}

void sheet_repeat(struct sheet *sheet, unsigned int tone, enum symbol symbol, unsigned int count)
{
	for (count = MIN(count, sheet_room(sheet)); count; count--)
		sheet_glyph(sheet, tone, symbols[sheet->charset][symbol]);
}

void sheet_pad(struct sheet *sheet, unsigned int tone, unsigned int column)
{
	sheet_repeat(sheet, tone, SYMBOL_SPACE, (unsigned int)excess(column, sheet->open.width));
}

void sheet_left(struct sheet *sheet, unsigned int tone, const char *text, unsigned int width)
{
	unsigned int room = MIN(width, sheet_room(sheet)), end = sheet->open.width + room, used;
	size_t bytes = fit(sheet, text, room, &used);
	bool cut = text[bytes] && room;

	put_bytes(sheet, tone, text, cut ? fit(sheet, text, room - 1, &used) : bytes);
	sheet_repeat(sheet, tone, SYMBOL_CUT, cut);
	sheet_pad(sheet, tone, end);
}

void sheet_right(struct sheet *sheet, unsigned int tone, const char *text, unsigned int width)
{
	unsigned int used = MIN(sheet_measure(sheet, text), width);

	sheet_repeat(sheet, tone, SYMBOL_SPACE, width - used);
	sheet_left(sheet, tone, text, used);
}

void sheet_copy(struct sheet *sheet, const struct sheet *from, size_t index)
{
	for (unsigned int i = 0; index < from->count && i < from->lines[index].count; i++) {
		const struct glyph *glyph = &from->lines[index].glyphs[i];

		sheet_glyph(sheet, glyph->tone, glyph->character);
	}
}

static bool is_blank(const struct glyph *glyph)
{
	return glyph->character == ' ' && !(glyph->tone & TONE_REVERSE);
}

void sheet_newline(struct sheet *sheet)
{
	struct line *line = &sheet->open;

	for (; line->count && is_blank(&line->glyphs[line->count - 1]); line->count--)
		line->width--;
	if (sheet->count == sheet->room) {
		sheet->room = 2 * sheet->room + 32;
		sheet->lines = memory_resize(sheet->lines, sheet->room, sizeof(*sheet->lines));
	}
	sheet->lines[sheet->count++] = *line;
	*line = (struct line){ 0 };
}

void sheet_wrap(struct sheet *sheet, unsigned int tone, const char *text)
{
	unsigned int indent = MIN(sheet->open.width, sheet->columns / 2), width;

	for (bool first = true; first || *text; first = false) {
		const char *space;
		size_t bytes;

		sheet_pad(sheet, TONE_PLAIN, indent);
		bytes = fit(sheet, text, sheet_room(sheet), &width);
		space = text[bytes] ? memrchr(text, ' ', bytes + 1) : NULL;
		if (space && space > text)
			bytes = (size_t)(space - text);
		put_bytes(sheet, tone, text, bytes);
		sheet_newline(sheet);
		if (!bytes && !first)
			break; /* narrower than one character */
		text += bytes + strspn(text + bytes, " ");
	}
}

static void print_tone(FILE *out, unsigned int tone)
{
	int color = tone_color(tone, 256);

	if ((tone & TONE_REVERSE) && color) {
		fprintf(out, "\033[0;30;4%s%dm", color < 8 ? "" : "8;5;", color);
		return;
	}
	fprintf(out, "\033[0%s%s%s", tone & TONE_BOLD ? ";1" : "", tone & TONE_DIM ? ";2" : "",
		tone & TONE_REVERSE ? ";7" : "");
	if (color)
		fprintf(out, ";3%s%d", color < 8 ? "" : "8;5;", color);
	fputc('m', out);
}

static void print_line(const struct line *line, FILE *out, bool color)
{
	unsigned int tone = TONE_PLAIN;

	for (unsigned int i = 0; i < line->count; i++) {
		if (color && line->glyphs[i].tone != tone) {
			tone = line->glyphs[i].tone;
			print_tone(out, tone);
		}
		if (line->glyphs[i].character < 0x80)
			fputc_unlocked((int)line->glyphs[i].character, out);
		else
			fprintf(out, "%lc", (wint_t)line->glyphs[i].character);
	}
	if (tone != TONE_PLAIN)
		print_tone(out, TONE_PLAIN);
	fputc('\n', out);
}

void sheet_print(const struct sheet *sheet, FILE *out, bool color)
{
	for (size_t i = 0; i < sheet->count; i++)
		print_line(&sheet->lines[i], out, color);
}
