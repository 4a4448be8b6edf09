/* The first page: is it healthy, and if not, why. */
#pragma once

#include "analyzer/report/term/sections.h"

/* In as much detail as fits @lines. The briefest form may still be longer. */
void overview_draw(struct sheet *sheet, const struct scope *scope, unsigned int lines);
