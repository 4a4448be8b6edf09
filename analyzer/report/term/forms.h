/* The three forms of the text report. Each adds what follows the verdict to a sheet. */
#pragma once

#include "analyzer/report/model/words.h"
#include "analyzer/report/term/sheet.h"

/* As much as fits in @lines. It tries again with less, so @sheet must be empty. */
void brief_draw(struct sheet *sheet, const struct scope *scope, unsigned int lines);
void full_draw(struct sheet *sheet, const struct scope *scope);
void periodic_draw(struct sheet *sheet, const struct scope *scope);
