/* Figures with an SVG chart. Each writes nothing when it has nothing to show. */
#pragma once

#include <stdio.h>

#include "analyzer/report/model/words.h"

/* A history's series of durations: the mean and the longest of each step. */
void chart_durations(FILE *out, const struct scope *scope, const char *title, const char *quantity,
		     const json_t *series);
/* A history's list of counts, one for each step. */
void chart_counts(FILE *out, const struct scope *scope, const char *title, const char *quantity,
		  const json_t *counts);
void chart_histogram(FILE *out, const struct scope *scope, const char *title, const char *quantity,
		     const char *counted, const json_t *dist);
/* Where each queue's latency went. */
void chart_blame(FILE *out, const struct scope *scope);
