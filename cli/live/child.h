/* The COMMAND after "--". Under sudo it runs as the user who asked. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "shared/problem.h"

struct child {
	const char *name;
	pid_t pid; /* 0 if there is none, or it has ended */
	int gate_fd;
	char failure[256]; /* a sentence for the headline, or empty */
};

/*
 * Forks now; the child waits for child_release(). It must not inherit the trace buffers' files,
 * since on some kernels closing a copy closes them for us too, nor our private mounts.
 */
int child_prepare(struct child *child, char **command, bool stdout_taken, struct problem *problem);
void child_release(struct child *child);
/* Has it just ended? Says so if it failed. */
bool child_reap(struct child *child);
/* Asks it to end, if it has not. */
void child_dismiss(struct child *child);
