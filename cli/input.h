/* An input file, with enough of its start read to tell what kind it is. */
#pragma once

#include <stddef.h>

#include "shared/problem.h"

struct input {
	const char *name; /* for messages */
	int fd;
	char head[256];
	size_t head_size;
};

/* @path may be "-". */
int input_open(struct input *input, const char *path, struct problem *problem);
void input_close(struct input *input);
