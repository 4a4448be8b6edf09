/* A hitch's stacks in the HTML report. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* A flame graph for each thread, and its most sampled stack as text; nothing if there is none. */
void flame_write(FILE *out, const json_t *hitch);
