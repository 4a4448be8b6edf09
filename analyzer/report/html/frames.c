#include "analyzer/report/html/frames.h"

#include "analyzer/report/html/charts.h"
#include "analyzer/report/html/markup.h"

/* A chart ends at this many typical frames, so that one freeze does not flatten the rest. */
#define TALLEST_FRAME 8
/* The lengths written above hitches stay this far apart, in percent of the chart's width. */
#define LABEL_SPACING 5
#define MOST_LABELS 12
/* A still spell has its reason written in it if it is this wide, in percent. */
#define WORDED_STILL_WIDTH 20

struct frame_chart {
	FILE *out;
	const struct scope *scope;
	struct time_scale time;
	struct axis axis;
	bool causes[ACTIVITY_COUNT]; /* those that are drawn, for the legend */
	double label_xs[MOST_LABELS];
	unsigned int labels;
};

static struct frame_chart chart_begin(FILE *out, const struct scope *scope)
{
	return (struct frame_chart){
		.out = out, .scope = scope, .time = time_scale_of(scope), .axis.unit = UNIT_NS
	};
}

static void write_causes(const struct frame_chart *chart)
{
	for (enum activity cause = 0; cause < ACTIVITY_COUNT; cause++)
		if (chart->causes[cause])
			markup_element(chart->out, "span", markup_activity(cause).s,
				       activities[cause].words);
}

/* As wide as @spell lasted, and as tall as a frame of that length. */
static struct svg_box box_of(const struct frame_chart *chart, const json_t *spell)
{
	double start_ns = scope_moment_ns(chart->scope, spell, "start_ns");
	double duration_ns = value_amount(spell, "duration_ns");

	return (struct svg_box){ axis_x(&chart->time.axis, start_ns),
				 axis_y(&chart->axis, duration_ns),
				 axis_x(&chart->time.axis, start_ns + duration_ns), 100 };
}

static void write_length(struct frame_chart *chart, const json_t *gap, struct svg_box box)
{
	double x = fmin(fmax((box.left + box.right) / 2, 2), 98);

	for (unsigned int i = 0; i < chart->labels; i++)
		if (fabs(x - chart->label_xs[i]) < LABEL_SPACING)
			return;
	if (chart->labels == MOST_LABELS)
		return;
	svg_text(chart->out, chart->labels ? "length wide-only" : "length", x, box.top,
		 value_label(gap, "duration_ns").s);
	chart->label_xs[chart->labels++] = x;
}

static struct label words_spell(const struct scope *scope, const json_t *spell)
{
	return label_printf("%s at %s", value_label(spell, "duration_ns").s,
			    words_moment(scope, value_at(spell, "start_ns")).s);
}

/* @gap is this chart's own part of @hitch. */
static void write_mark(struct frame_chart *chart, const json_t *hitch, const json_t *gap,
		       const char *target)
{
	enum activity cause = activity_of(hitch);

	/* The arrow keys reach it, so Tab need not stop at each of a hundred. */
	fprintf(chart->out, "<a href=\"#%s\" tabindex=\"-1\">", target);
	svg_rect(chart->out, label_printf("mark %s", markup_activity(cause).s).s,
		 box_of(chart, gap),
		 label_printf("%s: %s", words_spell(chart->scope, gap).s,
			      value_string(hitch, "text", activities[cause].words))
			 .s);
	write_length(chart, gap, box_of(chart, gap));
	fputs("</a>\n", chart->out);
	chart->causes[cause] = true;
}

/* Returns the longest frame time, and links to its path from the caption. */
static double write_worst(const struct frame_chart *chart, const json_t *stream,
			  const char *slowest_target)
{
	const json_t *slowest = stream_slowest_frame(chart->scope, stream), *worst = slowest,
		     *hitch;
	struct label target = label_printf("%s", slowest_target);
	size_t i;

	hitch_foreach(chart->scope, i, hitch) {
		if (value_amount(hitch_gap(hitch, stream), "duration_ns") >
		    value_amount(worst, "duration_ns")) {
			worst = hitch_gap(hitch, stream);
			target = label_printf("hitch-%zu", i + 1);
		}
	}
	if (worst)
		fprintf(chart->out, "<a class=\"worst\" href=\"#%s\">%s %s</a>", target.s,
			worst == slowest ? "slowest frame" : "worst hitch",
			words_spell(chart->scope, worst).s);
	return fmax(value_amount(stream, "frame_ns.max"), value_amount(worst, "duration_ns"));
}

/* Shades the steps in which the line is broken. Returns whether there were any. */
static bool write_holes(const struct frame_chart *chart, const json_t *longest)
{
	const struct time_scale *time = &chart->time;
	bool any = false;

	for (size_t from = 0, to; from < time->steps; from = to + 1) {
		for (to = from; to < time->steps && isnan(history_value(longest, to));)
			to++;
		/* The last step is still filling, and a long frame covers the steps before it. */
		if (to == from || from + 1 == time->steps ||
		    (from && history_value(longest, to) >= (double)(to - from) * time->step_ns))
			continue;
		svg_rect(chart->out, "hole",
			 (struct svg_box){ time_step_x(time, (double)from), 0,
					   time_step_x(time, (double)to), 100 },
			 label_printf("not moving from %s to %s", time_step_label(time, from).s,
				      time_step_label(time, to).s)
				 .s);
		any = true;
	}
	return any;
}

/* Returns whether one of them is unexplained. */
static bool write_stills(const struct frame_chart *chart, const json_t *stream)
{
	const json_t *stills = value_at(stream, "stills"), *still;
	bool any_unexplained = false;
	size_t i;

	value_foreach_drawn(stills, i, still) {
		bool unexplained = value_is(still, "kind", "unexplained");
		struct svg_box box = box_of(chart, still);

		box.top = 0;
		svg_rect(chart->out, unexplained ? "still unexplained" : "still", box,
			 words_still(chart->scope, still).s);
		if (!unexplained && box.right - box.left >= WORDED_STILL_WIDTH)
			svg_text(chart->out, "reason wide-only", (box.left + box.right) / 2, 60,
				 value_string(still, "reason", ""));
		any_unexplained |= unexplained;
	}
	return any_unexplained;
}

static void write_stream(FILE *out, const struct scope *scope, const json_t *stream, size_t index)
{
	const json_t *series = value_at(
		history_stream(value_at(scope->snapshot, "history.whole"), stream), "frames");
	const json_t *slowest = stream_slowest_frame(scope, stream), *hitch;
	struct label target = label_printf("slowest-%zu", index + 1);
	struct label axes = { "frame time; lower is smoother" };
	struct label summary = words_stream_summary(scope, stream);
	struct frame_chart chart = chart_begin(out, scope);
	double typical_ns = value_number(stream, "frame_ns.p50"), worst_ns;
	bool holes, unexplained;
	size_t i;

	words_append(&summary, words_stream_still(scope, stream).s);
	svg_figure(out, "frames wide", words_stream(scope, stream).s, summary.s);
	worst_ns = write_worst(&chart, stream, target.s);
	chart.axis.high = fmax(1.15 * worst_ns, 2 * typical_ns);
	if (worst_ns > TALLEST_FRAME * typical_ns && value_amount(stream, "hitches") > 0) {
		chart.axis.high = TALLEST_FRAME * typical_ns;
		axes = label_printf("frame time, cut off at %s; lower is smoother",
				    value_format(chart.axis.high, UNIT_NS).s);
	}
	svg_plot(out, &chart.axis);
	svg_step_tips(out, &chart.time, series);
	holes = write_holes(&chart, value_at(series, "max_ns")) || stream_longest_still(stream);
	unexplained = write_stills(&chart, stream);
	svg_curve(out, "mean", &chart.time, &chart.axis, value_at(series, "max_ns"));
	hitch_foreach(scope, i, hitch)
		if (hitch_gap(hitch, stream))
			write_mark(&chart, hitch, hitch_gap(hitch, stream),
				   label_printf("hitch-%zu", i + 1).s);
	if (slowest)
		write_mark(&chart, slowest, slowest, target.s);
	chart_mark_findings(out, scope, stream, axes.s);
	markup_element(out, "span", "hole", holes ? "not moving" : "");
	markup_element(out, "span", "still unexplained", unexplained ? "unexplained" : "");
	write_causes(&chart);
	svg_end(out);
}

/* A stroke as tall as its lag. One that had no answer is a stub. */
static void write_press(const struct frame_chart *chart, const json_t *press)
{
	double x = axis_x(&chart->time.axis, scope_moment_ns(chart->scope, press, "time_ns"));
	double lag_ns = value_number(press, "lag_ns");

	svg_rect(chart->out,
		 value_flag(press, "late") ? "press late" :
		 isnan(lag_ns)		   ? "press ignored" :
					     "press",
		 (struct svg_box){ x, fmin(axis_y(&chart->axis, lag_ns), 96), x, 100 },
		 label_printf("press at %s, %s%s",
			      words_moment(chart->scope, value_at(press, "time_ns")).s,
			      isnan(lag_ns) ? "with no answer" : "answered in ",
			      isnan(lag_ns) ? "" : value_format(lag_ns, UNIT_NS).s)
			 .s);
}

static void write_input(FILE *out, const struct scope *scope)
{
	const json_t *presses = value_at(scope->snapshot, "presses"), *item;
	struct frame_chart chart = chart_begin(out, scope);
	size_t i, count = json_array_size(presses);
	double worst_ns = value_amount(scope->view, "input.lag_ns.max");

	hitch_foreach(scope, i, item)
		if (value_is(item, "stream", "input"))
			worst_ns = fmax(worst_ns, value_amount(item, "duration_ns"));
	chart.axis.high = 1.15 * worst_ns;
	svg_figure(out, "frames input wide", "input", words_input(scope).s);
	svg_plot(out, &chart.axis);
	json_array_foreach(presses, i, item)
		write_press(&chart, item);
	hitch_foreach(scope, i, item)
		if (value_is(item, "stream", "input"))
			write_mark(&chart, item, item, label_printf("hitch-%zu", i + 1).s);
	chart_mark_findings(out, scope, NULL,
			    (double)count < value_amount(scope->view, "input.presses") ?
				    label_printf("the lag of the last %zu presses", count).s :
				    "the lag of each press; lower is quicker");
	fputs("<span class=\"press\">answered</span><span class=\"ignored\">no answer</span>", out);
	write_causes(&chart);
	svg_end(out);
}

void frames_write_charts(FILE *out, const struct scope *scope)
{
	const json_t *streams = value_at(scope->view, "streams"), *stream;
	size_t i;

	if (!time_scale_of(scope).steps)
		return;
	if (value_amount(scope->view, "input.presses") > 0)
		write_input(out, scope);
	value_foreach_drawn(streams, i, stream)
		if (value_amount(stream, "frame_ns.count") > 1 ||
		    value_amount(stream, "hitches") > 0)
			write_stream(out, scope, stream, i);
}
