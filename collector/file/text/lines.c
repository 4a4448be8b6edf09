#include "collector/file/text/lines.h"

#include <errno.h>
#include <iconv.h>

#include "shared/memory.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* PowerShell saves a program's output as UTF-16. A static glibc converts only its part UCS-2. */
bool text_lines_init(struct text_lines *lines, struct input *input)
{
	lines->input = input;
	lines->wide = input_starts_with(input, "\xff\xfe") ? "UCS-2LE" :
		      input_starts_with(input, "\xfe\xff") ? "UCS-2BE" :
							     NULL;
	return lines->wide || !memchr(input->head, '\0', MIN(input->head_size, 64));
}

/* As input_read(). @room is at least TEXT_LINE_MAX, which is enough for a block in UTF-8. */
static ssize_t read_wide(struct text_lines *lines, char *to, size_t room)
{
	char block[TEXT_LINE_MAX / 2], *in = block, *out = to;
	iconv_t decoder = iconv_open("UTF-8//IGNORE", lines->wide);
	size_t size = 0;
	ssize_t got;

	memory_check((intptr_t)decoder == -1 ? NULL : decoder);
	while (size < sizeof(block) &&
	       (got = input_read(lines->input, block + size, sizeof(block) - size)) > 0)
		size += (size_t)got;
	iconv(decoder, &in, &size, &out, &room);
	iconv_close(decoder);
	return out > to ? out - to : lines->input->error;
}

static bool is_plain(const char *text, size_t size)
{
	static const char rare[] = { '\r', '\0', '\033', '\xc2', '\xef' };

	for (size_t i = 0; i < sizeof(rare); i++)
		if (memchr(text, rare[i], size))
			return false;
	return true;
}

static int fill(struct text_lines *lines)
{
	size_t kept = lines->end - lines->start, room = 2 * TEXT_LINE_MAX - kept;
	ssize_t got;

	memmove(lines->buffer, lines->buffer + lines->start, kept);
	got = lines->wide ? read_wide(lines, lines->buffer + kept, room) :
			    input_read(lines->input, lines->buffer + kept, room);
	lines->start = 0;
	lines->end = kept + (size_t)MAX(got, 0);
	lines->ended = !got;
	lines->plain = is_plain(lines->buffer, lines->end);
	return (int)MIN(got, 0);
}

/* The first CR or LF, or the end of what is buffered. */
static char *find_line_end(struct text_lines *lines)
{
	char *at = lines->buffer + lines->start, *end = lines->buffer + lines->end;

	*end = '\n';
	if (lines->plain)
		return rawmemchr(at, '\n');
	for (at += strcspn(at, "\r\n"); at < end && !*at; at += strcspn(at, "\r\n"))
		at++;
	return at;
}

/* A terminal's control sequence, such as a colour: ESC [, parameters, and a letter. */
static bool take_control_sequence(struct slice *text)
{
	struct slice rest = *text;

	if (!text_take(&rest, "\033["))
		return false;
	while (rest.at < rest.end && *rest.at >= '0' && *rest.at <= '?')
		rest.at++;
	if (rest.at == rest.end || *rest.at < '@' || *rest.at > '~')
		return false;
	text->at = rest.at + 1;
	return true;
}

/* Programs that colour text turn the colour off again. An escape in a task's name is kept. */
static bool is_coloured(struct slice text)
{
	while (text_take_through(&text, "\033["))
		if (text_take(&text, "m") || text_take(&text, "0m") || text_take(&text, "00m") ||
		    text_take(&text, "39m"))
			return true;
	return false;
}

/* Web pages and mail turn runs of spaces into no-break spaces, and grep adds colours. */
static struct slice clean(char *start, const char *end)
{
	struct slice rest = { start, end };
	bool coloured = is_coloured(rest);
	char *to = start;

	text_take(&rest, BYTE_ORDER_MARK);
	if (!coloured && !memchr(rest.at, *NO_BREAK_SPACE, text_length(rest)))
		return rest;
	while (text_length(rest))
		if (text_take(&rest, NO_BREAK_SPACE))
			*to++ = ' ';
		else if (!coloured || !take_control_sequence(&rest))
			*to++ = *rest.at++;
	return (struct slice){ start, to };
}

/* Takes the next line, or as much of it as is over the limit. Returns 0 or -errno. */
static int take_raw(struct text_lines *lines, char **start, char **end)
{
	for (;;) {
		int error;

		if (lines->after_cr && lines->start < lines->end) {
			lines->start += lines->buffer[lines->start] == '\n';
			lines->after_cr = false;
		}
		*start = lines->buffer + lines->start;
		*end = find_line_end(lines);
		lines->unterminated = *end == lines->buffer + lines->end;
		if (!lines->unterminated || lines->ended || (size_t)(*end - *start) > TEXT_LINE_MAX)
			break;
		error = fill(lines);
		if (error)
			return error;
	}
	lines->start += (size_t)(*end - *start) + !lines->unterminated;
	lines->after_cr = **end == '\r';
	return 0;
}

int text_lines_next(struct text_lines *lines, struct slice *line)
{
	char *start, *end;
	int error = 0;

	/* Skips the rest of a line that was too long. */
	while (!error && lines->unterminated && !lines->ended)
		error = take_raw(lines, &start, &end);
	lines->number++;
	if (!error)
		error = take_raw(lines, &start, &end);
	if (error || (lines->unterminated && start == end))
		return error;
	if ((size_t)(end - start) > TEXT_LINE_MAX)
		return -E2BIG;
	*line = lines->plain ? (struct slice){ start, end } : clean(start, end);
	return 1;
}
