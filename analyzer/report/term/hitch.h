/* Streams and hitches on a sheet. */
#pragma once

#include "analyzer/report/model/hitch.h"
#include "analyzer/report/term/sheet.h"

unsigned int activity_tone(enum activity activity);

/* A row for each of the first @most streams, under a heading. */
void section_streams(struct sheet *sheet, const struct scope *scope, size_t most);
/* A line for each of a hitch's @most busiest lanes, and one for the time axis. */
void section_lanes(struct sheet *sheet, const struct scope *scope, const json_t *hitch,
		   unsigned int most);
/* All that is known of a hitch, without a heading: its sentence, lanes, details and steps. */
void section_hitch(struct sheet *sheet, const struct scope *scope, const json_t *hitch);
