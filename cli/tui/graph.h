/* A snapshot's history across the screen. */
#pragma once

#include "analyzer/report/model/words.h"
#include "analyzer/report/term/draw.h"

/* Which steps of a history each of @width columns shows. */
struct graph {
	const json_t *history;
	long first; /* negative while the history is shorter than the graph */
	long span;
	double from_ns; /* the time of the first step, from the start of the run */
	unsigned int width;
	bool scrolling;
};

/* The recent past for the window, and the whole run for the total. */
struct graph graph_of(const struct scope *scope, unsigned int width);
double graph_span_ns(const struct graph *graph);
/* Does @column show any of this time, which is on the trace's clock? */
bool graph_column_overlaps(const struct graph *graph, unsigned int column, double start_ns,
			   double duration_ns);
/* The largest of @values under @column, or NAN. */
double graph_value(const struct graph *graph, const json_t *values, unsigned int column);
/* The largest of @values that is in view, or NAN. */
double graph_peak(const struct graph *graph, const json_t *values);
/* One cell, on line @line of @height, of a column that is @share of the peak. */
void graph_cell(struct sheet *sheet, unsigned int tone, double share, unsigned int line,
		unsigned int height);
/* One cell of the bracket that ties a graph's lines to its label. */
void graph_bracket(struct sheet *sheet, unsigned int tone, unsigned int line, unsigned int height);
/* Line @line of @height, scaled to the peak. These two add @graph->width columns to the line. */
void graph_line(struct sheet *sheet, const struct graph *graph, unsigned int tone,
		const json_t *values, unsigned int line, unsigned int height);
void graph_axis(struct sheet *sheet, const struct graph *graph);

#define GRAPH_HEAT_MARGIN 9
/* A series' latency bands over time, with an axis: no more than @height + 1 lines. */
void graph_heat(struct sheet *sheet, const struct graph *graph, const json_t *series,
		unsigned int height);
