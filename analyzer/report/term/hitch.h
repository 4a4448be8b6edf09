/* A hitch on a sheet. */
#pragma once

#include "analyzer/report/model/hitch.h"
#include "analyzer/report/term/sheet.h"

unsigned int activity_tone(enum activity activity);

/* A line for each of a hitch's @most busiest lanes, and one for the time axis. */
void section_lanes(struct sheet *sheet, const struct scope *scope, const json_t *hitch,
		   unsigned int most);
/* Its most sampled stack, cut to one line; nothing if it has none. */
void section_stack_line(struct sheet *sheet, const struct scope *scope, const json_t *hitch);
/* A hitch's sentence, lanes, details, stacks and steps, without a heading. */
void section_hitch(struct sheet *sheet, const struct scope *scope, const json_t *hitch);
