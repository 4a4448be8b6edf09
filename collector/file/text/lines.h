/* Splits an input into lines, in fixed memory, and undoes what editors and terminals do to them. */
#pragma once

#include "collector/file/text/scan.h"
#include "shared/io/input.h"

#define TEXT_LINE_MAX (64 * KIB)

struct text_lines {
	struct input *input;
	const char
		*wide; /* the name of its encoding if that has two bytes to a character, or NULL */
	uint64_t number; /* of the line just given, from 1 */
	bool unterminated; /* that line ran into the end of the file */
	bool plain; /* the buffer has no CR, no zero byte and nothing to clean up */
	bool ended, after_cr;
	size_t start, end; /* the part of the buffer that is still to be given */
	char buffer[2 * TEXT_LINE_MAX + 2]; /* the text is followed by a line end and a zero */
};

/* @lines starts zeroed. False if @input is not text. */
bool text_lines_init(struct text_lines *lines, struct input *input);
/*
 * Returns 1 with a line, which is valid until the next call and lacks its LF, CRLF or CR; 0 at the
 * end; -E2BIG if the line is too long, and the next call skips it; or input->error.
 */
int text_lines_next(struct text_lines *lines, struct slice *line);
