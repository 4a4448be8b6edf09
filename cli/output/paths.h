/* Where the outputs go, and whether they safely can. */
#pragma once

#include "cli/options.h"

/* Tries every output path, so that a bad one is known before any work is done. Says why not. */
int paths_check(const struct options *options);
/* Did that check find a pipe or a device? A second look could block, if a disk has since hung. */
bool paths_is_stream(enum output_path path);

/* The caller frees these. The first is where a snapshot that is asked for now goes. */
char *paths_snapshot(const struct options *options);
/* DIRECTORY/STEM-20260131-235959.999SUFFIX, by local time. */
char *paths_stamped(const char *directory, const char *stem, const char *suffix);
