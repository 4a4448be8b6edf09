/* The top of the HTML report: the presses, and each stream's frame times. */
#pragma once

#include <stdio.h>

#include "analyzer/report/model/words.h"

/* A chart for each. Its hitches, and its slowest frame, are links to their paths. */
void frames_write_charts(FILE *out, const struct scope *scope);
