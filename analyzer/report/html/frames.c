#include "analyzer/report/html/frames.h"

#include "analyzer/report/html/charts.h"
#include "analyzer/report/html/markup.h"
#include "analyzer/report/model/hitch.h"
#include "analyzer/report/model/plot.h"

/* A chart ends at this many times the typical frame, so that one freeze does not flatten the rest.
 */
#define TALLEST_FRAME 8
/* The lengths written above hitches stay this far apart, in percent of the chart's width. */
#define LABEL_SPACING 5
#define MOST_LABELS 12
/* A step gets its words inside its bar if it fills this share of the time axis. */
#define WORDED_STEP_SHARE 0.25

struct frame_chart {
	FILE *out;
	const struct scope *scope;
	struct time_scale time;
	struct axis axis;
	bool causes[ACTIVITY_COUNT]; /* those that are drawn, for the legend */
	double label_xs[MOST_LABELS];
	unsigned int labels;
};

static struct label activity_class(enum activity activity)
{
	return label_printf("in-%s", activities[activity].cause);
}

static void write_length(struct frame_chart *chart, const json_t *hitch, struct svg_box box)
{
	double x = fmin(fmax((box.left + box.right) / 2, 2), 98);

	for (unsigned int i = 0; i < chart->labels; i++)
		if (fabs(x - chart->label_xs[i]) < LABEL_SPACING)
			return;
	if (chart->labels == MOST_LABELS)
		return;
	svg_text(chart->out, chart->labels ? "length wide-only" : "length", x, box.top,
		 value_label(hitch, "duration_ns").s);
	chart->label_xs[chart->labels++] = x;
}

/* A box as wide as the gap lasted, and as tall as that frame time. */
static void write_mark(struct frame_chart *chart, const json_t *hitch, const char *target)
{
	double start_ns = scope_moment_ns(chart->scope, hitch, "start_ns");
	double duration_ns = value_amount(hitch, "duration_ns");
	struct svg_box box = { axis_x(&chart->time.axis, start_ns),
			       axis_y(&chart->axis, duration_ns),
			       axis_x(&chart->time.axis, start_ns + duration_ns), 100 };
	enum activity cause = activity_of(hitch);

	/* The arrow keys reach it, so Tab need not stop at each of a hundred. */
	fprintf(chart->out, "<a href=\"#%s\" tabindex=\"-1\">", target);
	svg_rect(chart->out, label_printf("mark %s", activity_class(cause).s).s, box,
		 label_printf("%s: %s", words_hitch_title(chart->scope, hitch).s,
			      value_string(hitch, "text", activities[cause].words))
			 .s);
	write_length(chart, hitch, box);
	fputs("</a>\n", chart->out);
	chart->causes[cause] = true;
}

/* The stream's slowest frame, unless the list of hitches has it or a longer one. */
static const json_t *slowest_frame(const struct scope *scope, const json_t *stream)
{
	const json_t *slowest = value_at(stream, "slowest"), *hitch;
	size_t i;

	hitch_foreach(scope, i, hitch)
		if (hitch_in_stream(hitch, stream))
			return NULL;
	return json_is_object(slowest) ? slowest : NULL;
}

/* Returns the longest frame time, and says in the caption when it was. */
static double write_worst(const struct frame_chart *chart, const json_t *stream,
			  const json_t *series, const char *target)
{
	const json_t *worst = slowest_frame(chart->scope, stream), *hitch;
	struct label link = label_printf("%s", target), when;
	double worst_ns = 0;
	size_t i, step = 0;

	for (i = 0; i < chart->time.steps; i++) {
		if (history_value(value_at(series, "max_ns"), i) > worst_ns) {
			worst_ns = history_value(value_at(series, "max_ns"), i);
			step = i;
		}
	}
	hitch_foreach(chart->scope, i, hitch) {
		if (!worst && hitch_in_stream(hitch, stream)) {
			worst = hitch;
			link = label_printf("hitch-%zu", i + 1);
		}
	}
	if (!worst) {
		when = label_printf("worst frame %s, near %s", value_format(worst_ns, UNIT_NS).s,
				    time_step_label(&chart->time, step).s);
		markup_element(chart->out, "span", "worst", worst_ns > 0 ? when.s : "");
		return worst_ns;
	}
	fprintf(chart->out, "<a class=\"worst\" href=\"#%s\">%s %s at %s</a>", link.s,
		worst == value_at(stream, "slowest") ? "slowest frame" : "worst hitch",
		value_format(value_number(worst, "duration_ns"), UNIT_NS).s,
		words_moment(chart->scope, value_at(worst, "start_ns")).s);
	return fmax(worst_ns, value_amount(worst, "duration_ns"));
}

static void write_chart(FILE *out, const struct scope *scope, const json_t *stream, size_t index)
{
	const json_t *series = value_at(
		history_stream(value_at(scope->snapshot, "history.whole"), stream), "frames");
	struct frame_chart chart = {
		out, scope, time_scale_of(scope), { .unit = UNIT_NS }, .labels = 0
	};
	struct label slowest = label_printf("slowest-%zu", index + 1);
	struct label axes = { "frame time; lower is smoother" };
	double typical_ns = value_number(stream, "frame_ns.p50"), worst_ns;
	const json_t *hitch;
	size_t i;

	svg_figure(out, "frames wide", words_stream(scope, stream).s,
		   words_stream_summary(scope, stream).s);
	worst_ns = write_worst(&chart, stream, series, slowest.s);
	chart.axis.high = fmax(1.15 * worst_ns, 2 * typical_ns);
	if (worst_ns > TALLEST_FRAME * typical_ns && value_amount(stream, "hitches") > 0) {
		chart.axis.high = TALLEST_FRAME * typical_ns;
		axes = label_printf("frame time, cut off at %s; lower is smoother",
				    value_format(chart.axis.high, UNIT_NS).s);
	}
	svg_plot(out, &chart.axis);
	svg_step_tips(out, &chart.time, series);
	svg_curve(out, "mean", &chart.time, &chart.axis, value_at(series, "max_ns"));
	hitch_foreach(scope, i, hitch)
		if (hitch_in_stream(hitch, stream))
			write_mark(&chart, hitch, label_printf("hitch-%zu", i + 1).s);
	if (slowest_frame(scope, stream))
		write_mark(&chart, slowest_frame(scope, stream), slowest.s);
	chart_mark_findings(out, scope, stream, axes.s);
	for (enum activity cause = 0; cause < ACTIVITY_COUNT; cause++)
		if (chart.causes[cause])
			markup_element(out, "span", activity_class(cause).s,
				       activities[cause].words);
	svg_end(out);
}

void frames_write_charts(FILE *out, const struct scope *scope)
{
	const json_t *streams = scope_streams(scope), *stream;
	size_t i;

	value_foreach_drawn(streams, i, stream)
		if (value_amount(stream, "frame_ns.count") > 1 && time_scale_of(scope).steps)
			write_chart(out, scope, stream, i);
}

static void write_step(FILE *out, const struct scope *scope, const struct hitch_path *path,
		       const struct path_step *step)
{
	struct label text = label_printf("%s, %s", words_step(scope, step->item).s,
					 value_format(step->duration_ns, UNIT_NS).s);

	fprintf(out, "<i class=\"%s\" style=\"left:%.2f%%;width:%.2f%%\" title=\"",
		activity_class(step->activity).s, 100 * step->offset_ns / path->span_ns,
		100 * step->duration_ns / path->span_ns);
	markup_text(out, text.s);
	fputs("\">", out);
	markup_text(out, step->duration_ns >= WORDED_STEP_SHARE * path->span_ns ? text.s : "");
	fputs("</i>", out);
}

static void write_lanes(FILE *out, const struct scope *scope, const struct hitch_path *path)
{
	struct ticks ticks = ticks_linear(0, path->span_ns, 6);
	bool drawn[ACTIVITY_COUNT] = { false };

	fputs("<div class=\"lanes\">\n", out);
	for (unsigned int lane = 0; lane < path->lane_count; lane++) {
		markup_element(out, "b", NULL, words_lane(scope, path->lanes[lane].first_step).s);
		fputs("<p class=\"lane\">", out);
		for (unsigned int i = 0; i < path->step_count; i++) {
			if (path->steps[i].lane == lane)
				write_step(out, scope, path, &path->steps[i]);
			drawn[path->steps[i].activity] = true;
		}
		fputs("</p>\n", out);
	}
	fputs("<p class=\"ruler\">", out);
	for (unsigned int i = 0; i < ticks.count; i++)
		fprintf(out, "<span style=\"left:%.2f%%\">%s</span>",
			100 * ticks.at[i] / path->span_ns,
			value_format_round(ticks.at[i], UNIT_NS).s);
	fputs("</p></div>\n<p class=\"legend\"><em>what the frame was waiting for, moment by "
	      "moment</em>",
	      out);
	for (enum activity i = 0; i < ACTIVITY_COUNT; i++)
		if (drawn[i])
			markup_element(out, "span", activity_class(i).s, activities[i].words);
	fputs("</p>\n", out);
}

static void write_steps(FILE *out, const struct scope *scope, const struct hitch_path *path)
{
	fputs("<details><summary>Step by step</summary><table><thead><tr><th "
	      "class=\"number\">After</th><th "
	      "class=\"number\">For</th><th>Thread</th><th>Was</th></tr></thead><tbody>\n",
	      out);
	for (const struct path_step *step = path->steps; step < path->steps + path->step_count;
	     step++) {
		fputs("<tr>", out);
		markup_element(out, "td", "number", value_format(step->offset_ns, UNIT_NS).s);
		markup_element(out, "td", "number", value_format(step->duration_ns, UNIT_NS).s);
		markup_element(out, "td", NULL, words_lane(scope, step->item).s);
		markup_element(out, "td", NULL, words_step(scope, step->item).s);
		fputs("</tr>\n", out);
	}
	fputs("</tbody></table></details>\n", out);
}

static void write_path(FILE *out, const struct scope *scope, const json_t *hitch, const char *id,
		       const char *title)
{
	struct hitch_path path;

	hitch_path_read(&path, hitch);
	fprintf(out, "<article id=\"%s\" class=\"path %s\"><header>", id,
		activity_class(activity_of(hitch)).s);
	markup_element(out, "span", "badge", title);
	markup_element(out, "b", NULL, words_hitch_title(scope, hitch).s);
	fputs("</header>", out);
	markup_element(out, "p", "message",
		       value_string(hitch, "text", words_activity(scope, hitch).s));
	if (path.step_count)
		write_lanes(out, scope, &path);
	fputs("<dl>", out);
	for (const struct hitch_field *field = hitch_fields; field->label; field++)
		markup_term(out, field->label, field->words(scope, hitch).s);
	fputs("</dl>", out);
	if (path.step_count)
		write_steps(out, scope, &path);
	fputs("</article>\n", out);
}

void frames_write_paths(FILE *out, const struct scope *scope)
{
	const json_t *streams = scope_streams(scope), *item;
	size_t i;

	hitch_foreach(scope, i, item)
		write_path(out, scope, item, label_printf("hitch-%zu", i + 1).s,
			   i ? "Hitch" : "Worst hitch");
	value_foreach_drawn(streams, i, item)
		if (slowest_frame(scope, item))
			write_path(out, scope, slowest_frame(scope, item),
				   label_printf("slowest-%zu", i + 1).s, "Slowest frame");
}
