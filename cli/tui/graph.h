/* A snapshot's history across the screen. */
#pragma once

#include "analyzer/report/model/words.h"
#include "analyzer/report/term/draw.h"

/* Which steps of a history each of @width columns shows. */
struct graph {
	const json_t *history;
	long first; /* negative while the history is shorter than the graph */
	long span;
	unsigned int width;
	bool scrolling;
};

/* The recent past for the window, and the whole run for the total. */
struct graph graph_of(const struct scope *scope, unsigned int width);
/* The largest of @values that is in view, or NAN. */
double graph_peak(const struct graph *graph, const json_t *values);
/* Line @line of @height, scaled to the peak. These two add @graph->width columns to the line. */
void graph_line(struct sheet *sheet, const struct graph *graph, unsigned int tone,
		const json_t *values, unsigned int line, unsigned int height);
void graph_axis(struct sheet *sheet, const struct graph *graph);

#define GRAPH_HEAT_MARGIN 9
/* A series' latency bands over time, with an axis: no more than @height + 1 lines. */
void graph_heat(struct sheet *sheet, const struct graph *graph, const json_t *series,
		unsigned int height);
