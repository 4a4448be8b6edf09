/* The charts of queues and distributions. Each writes nothing when it has nothing to show. */
#pragma once

#include "analyzer/report/html/svg.h"

/* The latency of a queue's commands of one of the fencings: the mean and longest of each step. */
void chart_latency(FILE *out, const struct scope *scope, const json_t *queue, size_t fencing);
/* The list of counts under @key in a queue's history. */
void chart_counts(FILE *out, const struct scope *scope, const json_t *queue, const char *key,
		  const char *quantity);
void chart_histogram(FILE *out, const struct scope *scope, const char *title, const char *quantity,
		     const char *counted, const json_t *dist);
/* One bar, divided among the @count @parts of @from. */
void chart_split(FILE *out, const char *title, const json_t *from, const struct split_part *parts,
		 size_t count);

/*
 * Marks the time of each error and warning above the plot, unless it is about another device than
 * that of @item. Then ends the plot, and opens its legend with the names of those rules.
 */
void chart_mark_findings(FILE *out, const struct scope *scope, const json_t *item,
			 const char *axes);
