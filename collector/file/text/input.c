#include "collector/file/text/input.h"

#include <errno.h>

#include "shared/descriptor.h"

static int fill(struct text_input *input)
{
	size_t kept = input->end - input->start, room = 2 * TEXT_LINE_MAX - kept;
	ssize_t got = (ssize_t)MIN(room, input->head_size);

	memmove(input->buffer, input->buffer + input->start, kept);
	input->start = 0;
	input->end = kept;
	if (got) {
		memcpy(input->buffer + kept, input->head, (size_t)got);
		input->head += got;
		input->head_size -= (size_t)got;
	} else {
		got = descriptor_read(input->fd, input->buffer + kept, room);
	}
	if (got < 0)
		return (int)got;
	input->end += (size_t)got;
	input->bytes_read += (size_t)got;
	input->ended = !got;
	return 0;
}

/* The first CR or LF, or the end of what is buffered. */
static const char *find_line_end(struct text_input *input)
{
	const char *at = input->buffer + input->start, *end = input->buffer + input->end;

	input->buffer[input->end] = '\n';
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

int text_input_next(struct text_input *input, struct slice *line)
{
	char *start;

	input->line_number++;
	for (;;) {
		int error;

		if (input->after_cr && input->start < input->end) {
			input->start += input->buffer[input->start] == '\n';
			input->after_cr = false;
		}
		*line = (struct slice){ input->buffer + input->start, find_line_end(input) };
		input->unterminated = line->end == input->buffer + input->end;
		if (text_length(*line) > TEXT_LINE_MAX)
			return -E2BIG;
		if (!input->unterminated || input->ended)
			break;
		error = fill(input);
		if (error)
			return error;
	}
	if (input->unterminated && !text_length(*line))
		return 0;
	start = input->buffer + input->start;
	input->start += text_length(*line) + !input->unterminated;
	input->after_cr = *line->end == '\r';
	line->end = plain_spaces(start, start + text_length(*line));
	text_take(line, "\xef\xbb\xbf");
	return 1;
}
