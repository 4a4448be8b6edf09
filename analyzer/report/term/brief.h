/* The text report in one screen. */
#pragma once

#include "analyzer/report/model/words.h"
#include "analyzer/report/term/sheet.h"

/* Adds what follows the verdict to an empty sheet, with as much detail as fits in @lines. */
void brief_draw(struct sheet *sheet, const struct scope *scope, unsigned int lines);
