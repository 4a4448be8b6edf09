/* Version 6 of trace.dat: every part follows the one before, and nothing is compressed. */
#pragma once

#include "collector/file/dat/index.h"

/* Fills @index from the parts that follow the page size in the file's header, at @cursor. */
void dat_v6_read(struct dat_index *index, struct dat_cursor *cursor);
