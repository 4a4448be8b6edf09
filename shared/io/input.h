/*
 * A file or pipe to read. If it is compressed with gzip, xz or zstd, readers see what it holds.
 * Its first bytes can be looked at before a reader is chosen for it.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "shared/problem.h"

struct input {
	const char *name; /* for messages */
	int fd;
	bool seekable; /* fd is a regular file, which holds @size bytes of input from @base on */
	uint64_t base, size;
	uint64_t bytes_read; /* by input_read() */
	char head[512]; /* the first bytes; input_read() gives them too */
	size_t head_size;
	/* Why the input ended early, or 0. -EFBIG means that it was refused, not damaged. */
	int error;
	struct problem problem;
	struct packed_input *packed; /* NULL unless fd is compressed */
};

/* @path may be "-". Call input_close() whether or not this succeeds. */
int input_open(struct input *input, const char *path, struct problem *problem);
/* The same for an open descriptor, which is duplicated and read from its current offset. */
int input_open_fd(struct input *input, int fd, const char *name, struct problem *problem);
void input_close(struct input *input);

bool input_starts_with(const struct input *input, const char *magic);
/* Like read(2), but it waits for a pipe. In place of an early end, it returns input->error. */
ssize_t input_read(struct input *input, void *to, size_t room);
/*
 * Makes an unread input seekable, by copying it to a temporary file if it is a pipe or compressed.
 * If it is damaged, the intact part is kept, and input->error says so.
 */
int input_spool(struct input *input, struct problem *problem);
/* Goes back to the start of a seekable input. */
void input_rewind(struct input *input);
