/* Lines from a descriptor, in fixed memory. They end in LF, CRLF or CR. */
#pragma once

#include "collector/file/text/scan.h"
#include "shared/util.h"

#define TEXT_LINE_MAX (64 * KIB)

struct text_input {
	int fd;
	const char *head; /* what the caller had read, and has still to be taken */
	size_t head_size;
	size_t start, end;
	uint64_t line_number, bytes_read;
	bool ended, after_cr;
	bool unterminated; /* the line just given ran into the end of the file */
	char buffer[2 * TEXT_LINE_MAX + 2]; /* with a line end after the text, and always a zero */
};

/* 1 with a line, valid until the next call; 0 at the end; -E2BIG if it is too long; or -errno. */
int text_input_next(struct text_input *input, struct slice *line);
