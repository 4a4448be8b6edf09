/* Version 7 of trace.dat: a chain of option lists points to sections, which may be compressed. */
#pragma once

#include "collector/file/dat/index.h"

/* Like dat_v6_read(). */
void dat_v7_read(struct dat_index *index, struct dat_cursor *cursor);
