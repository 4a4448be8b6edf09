/*
 * The pieces of a chart. Coordinates are percentages of the plot, from its top left, and the
 * stylesheet gives the plot its size. So a chart fits any width while its text keeps its size.
 */
#pragma once

#include <stdio.h>

#include "analyzer/report/model/plot.h"
#include "analyzer/report/model/words.h"

/* The horizontal axis of a chart of the whole run. */
struct time_scale {
	struct axis axis;
	double step_ns;
	size_t steps;
};

struct svg_box {
	double left, top, right, bottom;
};

double axis_x(const struct axis *axis, double value);
double axis_y(const struct axis *axis, double value);

struct time_scale time_scale_of(const struct scope *scope);
double time_step_x(const struct time_scale *time, double step);
struct label time_step_label(const struct time_scale *time, size_t step);

/* Opens a figure. The caller may add to the caption, and then calls svg_plot(). */
void svg_figure(FILE *out, const char *class, const char *title, const char *remark);
/* Ends the caption and opens the plot, with a grid and labels for the vertical @axis. */
void svg_plot(FILE *out, const struct axis *axis);
/* Ends the plot and opens the legend, which starts with what the axes measure. */
void svg_legend(FILE *out, const char *axes);
void svg_end(FILE *out);

void svg_text(FILE *out, const char *class, double x, double y, const char *text);
void svg_line(FILE *out, const char *class, struct svg_box ends);
/* @tip is shown for the pointer, a tap or the arrow keys. */
void svg_rect(FILE *out, const char *class, struct svg_box box, const char *tip);
/* Every other tick is left out on a narrow screen. */
void svg_x_axis(FILE *out, struct axis axis);
/* A history's list of durations as a stepped line, broken where nothing was going on. */
void svg_curve(FILE *out, const char *class, const struct time_scale *time, const struct axis *axis,
	       const json_t *values);
/* A strip for each step of a history's @series, whose tip has that step's figures. */
void svg_step_tips(FILE *out, const struct time_scale *time, const json_t *series);
