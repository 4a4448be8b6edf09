/* A card for each hitch, and for the slowest frame of each stream if that is no hitch. */
#pragma once

#include <stdio.h>

#include "analyzer/report/model/words.h"

/* The charts link to #hitch-N and #slowest-N. The stylesheet shows that one, or else the first. */
void paths_write(FILE *out, const struct scope *scope);
