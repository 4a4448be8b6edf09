/* The threads and processes that cause faults on the drawing thread's behalf. */
#pragma once

#include "tests/load/inject/faults.h"

/*
 * Call before the program opens the GPU or starts a thread. @names replaces the helpers' names, in
 * the order given in inject.c, and may be empty. The helpers end with the program.
 */
void helpers_start(const char *names);

/* Has @fault caused by whoever should. Waits for it only where that wait is the fault. */
void helpers_cause(const struct fault *fault);
/* Waits until the faults from outside the program are over and logged. */
void helpers_finish(void);
