#include "collector/file/text/lines.h"

#include <errno.h>

static int fill(struct text_lines *lines)
{
	size_t kept = lines->end - lines->start;
	ssize_t got;

	memmove(lines->buffer, lines->buffer + lines->start, kept);
	got = input_read(lines->input, lines->buffer + kept, 2 * TEXT_LINE_MAX - kept);
	lines->start = 0;
	lines->end = kept + (size_t)MAX(got, 0);
	lines->ended = !got;
	return (int)MIN(got, 0);
}

/* The first CR or LF, or the end of what is buffered. */
static const char *find_line_end(struct text_lines *lines)
{
	const char *at = lines->buffer + lines->start, *end = lines->buffer + lines->end;

	lines->buffer[lines->end] = '\n';
	for (at += strcspn(at, "\r\n"); at < end && !*at; at += strcspn(at, "\r\n"))
		at++;
	return at;
}

/* Text that is copied from a web page or a mail has no-break spaces for its runs of spaces. */
static char *plain_spaces(char *start, char *end)
{
	char *to = memchr(start, 0xc2, (size_t)(end - start));

	if (!to)
		return end;
	for (struct slice rest = { to, end }; text_length(rest);)
		if (text_take(&rest, "\xc2\xa0"))
			*to++ = ' ';
		else
			*to++ = *rest.at++;
	return to;
}

int text_lines_next(struct text_lines *lines, struct slice *line)
{
	char *start;

	lines->number++;
	for (;;) {
		int error;

		if (lines->after_cr && lines->start < lines->end) {
			lines->start += lines->buffer[lines->start] == '\n';
			lines->after_cr = false;
		}
		*line = (struct slice){ lines->buffer + lines->start, find_line_end(lines) };
		lines->unterminated = line->end == lines->buffer + lines->end;
		if (text_length(*line) > TEXT_LINE_MAX)
			return -E2BIG;
		if (!lines->unterminated || lines->ended)
			break;
		error = fill(lines);
		if (error)
			return error;
	}
	if (lines->unterminated && !text_length(*line))
		return 0;
	start = lines->buffer + lines->start;
	lines->start += text_length(*line) + !lines->unterminated;
	lines->after_cr = *line->end == '\r';
	line->end = plain_spaces(start, start + text_length(*line));
	text_take(line, "\xef\xbb\xbf");
	return 1;
}
