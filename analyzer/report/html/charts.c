#include "analyzer/report/html/charts.h"

#include <string.h>

#include "analyzer/report/html/markup.h"
#include "analyzer/report/model/plot.h"

/* In SVG units. */
#define WIDTH 540.0
#define HEIGHT 220.0
#define LEFT 70.0
#define RIGHT (WIDTH - 20)
#define TOP 14.0
#define BOTTOM (HEIGHT - 40)

struct axis {
	double low, high;
	bool logarithmic;
	enum unit unit;
	const char *title;
};

/* From 0 at the low end to 1 at the high one. */
static double axis_share(const struct axis *axis, double value)
{
	double share = axis->logarithmic ? log(value / axis->low) / log(axis->high / axis->low) :
					   (value - axis->low) / (axis->high - axis->low);

	return fmin(fmax(share, 0), 1);
}

static double x_at(double share)
{
	return LEFT + share * (RIGHT - LEFT);
}

static double y_at(const struct axis *axis, double value)
{
	return BOTTOM - axis_share(axis, value) * (BOTTOM - TOP);
}

static void begin_figure(FILE *out, const char *class, const char *title, const char *remark)
{
	fprintf(out, "<figure class=\"%s\"><figcaption>", class);
	markup_element(out, "b", NULL, title);
	markup_element(out, "span", NULL, remark);
	fputs("</figcaption>\n", out);
}

static void write_text(FILE *out, const char *class, double x, double y, const char *text)
{
	fprintf(out, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">", class, x, y);
	markup_text(out, text);
	fputs("</text>\n", out);
}

static void write_line(FILE *out, const char *class, double x1, double y1, double x2, double y2)
{
	fprintf(out, "<path class=\"%s\" d=\"M%.1f %.1fL%.1f %.1f\"/>\n", class, x1, y1, x2, y2);
}

static void write_box(FILE *out, const char *class, double left, double top, double right,
		      double bottom, const char *tip)
{
	fprintf(out, "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\">",
		class, left, top, fmax(right - left, 0), fmax(bottom - top, 0));
	markup_element(out, "title", NULL, tip);
	fputs("</rect>", out);
}

static void begin_plot(FILE *out, const struct axis *axis)
{
	struct ticks ticks =
		(axis->logarithmic ? ticks_logarithmic : ticks_linear)(axis->low, axis->high, 6);

	fprintf(out, "<svg viewBox=\"0 0 %g %g\">\n", WIDTH, HEIGHT);
	for (unsigned int i = 0; i < ticks.count; i++) {
		double y = y_at(axis, ticks.at[i]);

		write_line(out, "grid", LEFT, y, RIGHT, y);
		write_text(out, "tick end", LEFT - 6, y + 4,
			   value_format_round(ticks.at[i], axis->unit).s);
	}
	fputs("<g transform=\"rotate(-90)\">", out);
	write_text(out, "axis-title middle", -(TOP + BOTTOM) / 2, 11, axis->title);
	fputs("</g>", out);
}

static void write_x_tick(FILE *out, double x, const char *text)
{
	write_line(out, "axis", x, BOTTOM, x, BOTTOM + 4);
	write_text(out, "tick middle", x, BOTTOM + 17, text);
}

static void write_x_title(FILE *out, const char *title)
{
	write_line(out, "axis", LEFT, BOTTOM, RIGHT, BOTTOM);
	write_text(out, "axis-title middle", x_at(0.5), HEIGHT - 4, title);
}

/* The time across a chart of the whole history. */
struct time_scale {
	struct axis axis;
	double step_ns;
	size_t steps;
};

static struct time_scale time_scale_of(const struct scope *scope)
{
	const json_t *history = value_at(scope->snapshot, "history.whole");
	struct time_scale time = { .step_ns = value_amount(history, "step_ns"),
				   .steps = history_steps(history) };

	time.axis.low = fmax(scope_moment_ns(scope, history, "start_ns"), 0);
	time.axis.high = time.axis.low + time.step_ns * (double)time.steps;
	return time;
}

static double step_x(const struct time_scale *time, double step)
{
	return x_at(step / (double)time->steps);
}

static struct label step_moment(const struct time_scale *time, size_t step)
{
	return label_printf("%.3f s", (time->axis.low + time->step_ns * (double)step) / 1e9);
}

static double step_value(const json_t *values, size_t step)
{
	return value_number(json_array_get(values, step), "");
}

/* The unit is chosen first, so that the ticks are round numbers in that unit. */
static void write_time_ticks(FILE *out, const struct axis *axis)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "h", 3600e9 }, { "min", 60e9 }, { "s", 1e9 }, { "ms", 1e6 } };
	size_t u = 0;
	struct ticks ticks;

	while (u + 1 < ARRAY_SIZE(units) && axis->high < 3 * units[u].ns)
		u++;
	ticks = ticks_linear(axis->low / units[u].ns, axis->high / units[u].ns, 8);
	for (unsigned int i = 0; i < ticks.count; i++)
		write_x_tick(out, x_at(axis_share(axis, ticks.at[i] * units[u].ns)),
			     label_printf("%g %s", ticks.at[i], units[u].name).s);
}

/* The axis, and a mark above the chart for the span of each error and warning. */
static void write_time(FILE *out, const struct scope *scope, const struct time_scale *time)
{
	const json_t *findings = value_at(scope->snapshot, "findings"), *finding;
	size_t i;

	value_foreach_drawn(findings, i, finding) {
		double from =
			x_at(axis_share(&time->axis, scope_moment_ns(scope, finding, "time_ns")));
		double to =
			x_at(axis_share(&time->axis, scope_moment_ns(scope, finding, "last_ns")));
		bool error = value_is(finding, "severity", "error");
		double top = error ? 0 : 5;

		if (error || value_is(finding, "severity", "warning"))
			write_box(out, error ? "span error" : "span warning", from, top,
				  fmax(to, from + 3), top + 4, value_string(finding, "rule", "-"));
	}
	write_time_ticks(out, &time->axis);
	write_x_title(out, "time since the start");
}

/* The legend names the rules behind each colour of mark. */
static void end_time_chart(FILE *out, const struct scope *scope, const char *legend)
{
	static const char *const severities[] = { "error", "warning" };
	const json_t *findings = value_at(scope->snapshot, "findings"), *finding;
	size_t i;

	fprintf(out, "</svg><p class=\"legend\">%s", legend);
	for (size_t s = 0; s < ARRAY_SIZE(severities); s++) {
		struct label rules = { "" };

		value_foreach_drawn(findings, i, finding)
			if (value_is(finding, "severity", severities[s]) &&
			    !strstr(rules.s, value_string(finding, "rule", "")))
				words_append(&rules, value_string(finding, "rule", ""));
		markup_element(out, "span", label_printf("span %s", severities[s]).s, rules.s);
	}
	fputs("</p></figure>\n", out);
}

/* The line has a gap at each empty step. A step with no neighbours shows as a dot. */
static void write_curve(FILE *out, const char *class, const struct time_scale *time,
			const struct axis *axis, const json_t *values)
{
	bool joined = false;

	fprintf(out, "<path class=\"curve %s\" d=\"", class);
	for (size_t i = 0; i < time->steps; i++) {
		double value = step_value(values, i);

		if (!isnan(value))
			fprintf(out, "%c%.1f %.1f%s", joined ? 'L' : 'M',
				step_x(time, (double)i + 0.5), y_at(axis, value),
				joined ? "" : "h.1");
		joined = !isnan(value);
	}
	fputs("\"/>\n", out);
}

static void write_step_tips(FILE *out, const struct time_scale *time, const struct axis *axis,
			    const json_t *series)
{
	for (size_t i = 0; i < time->steps; i++) {
		double longest = step_value(value_at(series, "max_ns"), i);
		double mean = step_value(value_at(series, "mean_ns"), i);
		double count = step_value(value_at(series, "count"), i);

		if (isnan(longest))
			continue;
		write_box(out, "reach", step_x(time, (double)i), y_at(axis, longest),
			  step_x(time, (double)i + 1), BOTTOM,
			  label_printf("at %s: count %s, mean %s, longest %s",
				       step_moment(time, i).s, value_format(count, UNIT_COUNT).s,
				       value_format(mean, UNIT_NS).s,
				       value_format(longest, UNIT_NS).s)
				  .s);
	}
}

void chart_durations(FILE *out, const struct scope *scope, const char *title, const char *quantity,
		     const json_t *series)
{
	struct axis axis = { INFINITY, 0, true, UNIT_NS, quantity };
	struct time_scale time = time_scale_of(scope);

	for (size_t i = 0; i < time.steps; i++) {
		axis.low = fmin(axis.low, step_value(value_at(series, "mean_ns"), i));
		axis.high = fmax(axis.high, step_value(value_at(series, "max_ns"), i));
	}
	if (axis.high < axis.low)
		return;
	axis.low = fmax(axis.low, 1000) / 2;
	axis.high = fmax(axis.high * 1.5, axis.low * 4);
	begin_figure(
		out, "durations", title,
		label_printf("steps of %s, logarithmic", value_format(time.step_ns, UNIT_NS).s).s);
	begin_plot(out, &axis);
	write_step_tips(out, &time, &axis, series);
	write_curve(out, "longest", &time, &axis, value_at(series, "max_ns"));
	write_curve(out, "mean", &time, &axis, value_at(series, "mean_ns"));
	write_time(out, scope, &time);
	end_time_chart(out, scope,
		       "<span class=\"mean\">mean</span><span class=\"longest\">longest</span>");
}

void chart_counts(FILE *out, const struct scope *scope, const char *title, const char *quantity,
		  const json_t *counts)
{
	struct axis axis = { 0, 0, false, UNIT_COUNT, quantity };
	struct time_scale time = time_scale_of(scope);

	for (size_t i = 0; i < time.steps; i++)
		axis.high = fmax(axis.high, step_value(counts, i));
	if (axis.high == 0)
		return;
	begin_figure(out, "counts", title,
		     label_printf("steps of %s", value_format(time.step_ns, UNIT_NS).s).s);
	begin_plot(out, &axis);
	for (size_t i = 0; i < time.steps; i++)
		if (step_value(counts, i) > 0)
			write_box(out, "bar step", step_x(&time, (double)i),
				  y_at(&axis, step_value(counts, i)), step_x(&time, (double)i + 1),
				  BOTTOM,
				  label_printf("at %s: %s", step_moment(&time, i).s,
					       value_format(step_value(counts, i), UNIT_COUNT).s)
					  .s);
	write_time(out, scope, &time);
	end_time_chart(out, scope, "");
}

static void write_bins(FILE *out, const struct bins *bins, const struct axis *axis)
{
	for (unsigned int i = 0; i < bins->count; i++) {
		if (bins->counts[i] == 0)
			continue;
		/* A lone outlier must stay visible. */
		write_box(out, "bar", x_at((double)i / bins->count) + 0.4,
			  fmin(y_at(axis, bins->counts[i]), BOTTOM - 2.5),
			  x_at((i + 1.0) / bins->count) - 0.4, BOTTOM,
			  label_printf("%s to %s: %s",
				       value_format(bins_edge_ns(bins, i), UNIT_NS).s,
				       value_format(bins_edge_ns(bins, i + 1), UNIT_NS).s,
				       value_format(bins->counts[i], UNIT_COUNT).s)
				  .s);
	}
}

static double bins_x(const struct bins *bins, double ns)
{
	return x_at(bins_position(bins, ns) / bins->count);
}

void chart_histogram(FILE *out, const struct scope *scope, const char *title, const char *quantity,
		     const char *counted, const json_t *dist)
{
	struct axis axis = { 0, 0, false, UNIT_COUNT, counted };
	double p50_x, p99_x;
	struct ticks ticks;
	struct bins bins;

	bins_fill(&bins, dist, 64);
	bins_widen(&bins, 24);
	if (!bins.count)
		return;
	axis.high = bins.peak;
	begin_figure(out, "histogram", title, words_percentiles(scope, dist).s);
	begin_plot(out, &axis);
	write_bins(out, &bins, &axis);
	p50_x = bins_x(&bins, value_number(dist, "p50"));
	p99_x = bins_x(&bins, value_number(dist, "p99"));
	write_line(out, "marker", p50_x, TOP - 2, p50_x, BOTTOM);
	write_text(out, "tick end", p50_x - 2, TOP - 5, "p50");
	write_line(out, "marker", p99_x, TOP - 2, p99_x, BOTTOM);
	write_text(out, "tick", p99_x + 2, TOP - 5, "p99");
	ticks = ticks_logarithmic(bins_edge_ns(&bins, 0), bins_edge_ns(&bins, bins.count), 8);
	for (unsigned int i = 0; i < ticks.count; i++)
		write_x_tick(out, bins_x(&bins, ticks.at[i]),
			     value_format_round(ticks.at[i], UNIT_NS).s);
	write_x_title(out, label_printf("%s, logarithmic", quantity).s);
	fputs("</svg></figure>\n", out);
}

void chart_blame(FILE *out, const struct scope *scope)
{
	static const struct {
		const char *path, *class, *name;
	} parts[] = {
		{ SPLIT_HOST, "host", "host" },
		{ SPLIT_WORKER, "worker", "guest: reply worker waiting for a CPU" },
		{ SPLIT_HANDLING, "handling", "guest: reply handling" },
	};
	const json_t *queues = value_at(scope->view, "queues"), *queue;
	size_t i;

	value_foreach_drawn(queues, i, queue) {
		double total_ns = 0;

		for (size_t p = 0; p < ARRAY_SIZE(parts); p++)
			total_ns += value_amount(queue, parts[p].path);
		if (total_ns == 0)
			continue;
		begin_figure(out, "blame", words_queue(scope, queue).s,
			     "shares of the summed latency");
		fputs("<p class=\"split\">", out);
		for (size_t p = 0; p < ARRAY_SIZE(parts); p++)
			fprintf(out, "<i class=\"%s\" style=\"width:%.2f%%\"></i>", parts[p].class,
				100 * value_amount(queue, parts[p].path) / total_ns);
		fputs("</p><p class=\"legend\">", out);
		for (size_t p = 0; p < ARRAY_SIZE(parts); p++)
			markup_element(
				out, "span", parts[p].class,
				label_printf(
					"%s %s", parts[p].name,
					value_format(value_number(queue, parts[p].path) / total_ns,
						     UNIT_SHARE)
						.s)
					.s);
		fputs("</p></figure>\n", out);
	}
}
