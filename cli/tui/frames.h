/* The first page: the verdict, each stream's frame times and the list of hitches. */
#pragma once

#include "cli/tui/listing.h"

void frames_draw(struct sheet *sheet, const struct scope *scope, struct place *place,
		 unsigned int lines);
