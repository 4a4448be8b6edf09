/* The pages that are read from top to bottom. */
#pragma once

#include "analyzer/report/term/sections.h"

/* @selected is a hitch, a stream for its slowest frame, or NULL. */
void page_hitch(struct sheet *sheet, const struct scope *scope, const json_t *selected);
void page_findings(struct sheet *sheet, const struct scope *scope, const char *filter);
void page_health(struct sheet *sheet, const struct scope *scope);
void page_help(struct sheet *sheet);
