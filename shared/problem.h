/*
 * Why something failed and what to do about it. The layer that knows both writes it; only the
 * command line prints it, after "vgpumon: ", with control characters made harmless.
 */
#pragma once

#include "shared/util.h"

struct problem {
	char text[768];
};

/* Returns @error, a negative errno, so that a caller can write "return problem_set(...)". */
int problem_set(struct problem *problem, int error, const char *format, ...) PRINTF_LIKE(3);
