/* The top of the HTML report: each stream's frame times, and the path of each hitch. */
#pragma once

#include <stdio.h>

#include "analyzer/report/model/words.h"

/* A chart for each stream. Its hitches, and its slowest frame, are links to their paths. */
void frames_write_charts(FILE *out, const struct scope *scope);
/* The targets of those links. The stylesheet shows the chosen one, or else the first. */
void frames_write_paths(FILE *out, const struct scope *scope);
