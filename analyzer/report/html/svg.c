#include "analyzer/report/html/svg.h"

#include "analyzer/report/html/markup.h"

double axis_x(const struct axis *axis, double value)
{
	return 100 * axis_share(axis, value);
}

double axis_y(const struct axis *axis, double value)
{
	return 100 - axis_x(axis, value);
}

struct time_scale time_scale_of(const struct scope *scope)
{
	const json_t *history = value_at(scope->snapshot, "history.whole");
	struct time_scale time = { .axis.scale = SCALE_CLOCK,
				   .step_ns = value_amount(history, "step_ns"),
				   .steps = history_steps(history) };

	time.axis.low = fmax(scope_moment_ns(scope, history, "start_ns"), 0);
	time.axis.high = time.axis.low + time.step_ns * (double)time.steps;
	return time;
}

double time_step_x(const struct time_scale *time, double step)
{
	return 100 * step / (double)time->steps;
}

struct label time_step_label(const struct time_scale *time, size_t step)
{
	return value_format_moment(time->axis.low + time->step_ns * (double)step);
}

void svg_figure(FILE *out, const char *class, const char *title, const char *remark)
{
	fprintf(out, "<figure class=\"%s\"><figcaption>", class);
	markup_element(out, "b", NULL, title);
	markup_element(out, "span", NULL, remark);
}

void svg_plot(FILE *out, const struct axis *axis)
{
	struct ticks ticks = axis_ticks(axis, 5);

	fputs("</figcaption>\n<div class=\"plot\"><svg>\n", out);
	for (unsigned int i = 0; i < ticks.count; i++) {
		double y = 100 - 100 * ticks.at[i].share;

		svg_line(out, "grid", (struct svg_box){ 0, y, 100, y });
		svg_text(out, "tick y", 0, y, ticks.at[i].label.s);
	}
	svg_line(out, "axis", (struct svg_box){ 0, 100, 100, 100 });
}

void svg_legend(FILE *out, const char *axes)
{
	fputs("</svg></div><p class=\"legend\">", out);
	markup_element(out, "em", "axis-title", axes);
}

void svg_end(FILE *out)
{
	fputs("</p></figure>\n", out);
}

void svg_text(FILE *out, const char *class, double x, double y, const char *text)
{
	fprintf(out, "<text class=\"%s\" x=\"%.2f%%\" y=\"%.1f%%\">", class, x, y);
	markup_text(out, text);
	fputs("</text>\n", out);
}

void svg_line(FILE *out, const char *class, struct svg_box ends)
{
	fprintf(out,
		"<line class=\"%s\" x1=\"%.2f%%\" y1=\"%.1f%%\" x2=\"%.2f%%\" y2=\"%.1f%%\"/>\n",
		class, ends.left, ends.top, ends.right, ends.bottom);
}

void svg_rect(FILE *out, const char *class, struct svg_box box, const char *tip)
{
	fprintf(out,
		"<rect class=\"%s\" x=\"%.2f%%\" y=\"%.1f%%\" width=\"%.2f%%\" height=\"%.1f%%\">",
		class, box.left, box.top, fmax(box.right - box.left, 0.05),
		fmax(box.bottom - box.top, 0));
	markup_element(out, "title", NULL, tip);
	fputs("</rect>", out);
}

void svg_x_axis(FILE *out, struct axis axis)
{
	struct ticks ticks = axis_ticks(&axis, 8);

	for (unsigned int i = 0; i < ticks.count; i++) {
		double x = 100 * ticks.at[i].share;

		svg_line(out, "axis", (struct svg_box){ x, 100, x, 103 });
		svg_text(out, i % 2 ? "tick x wide-only" : "tick x", x, 100, ticks.at[i].label.s);
	}
}

/* A path cannot take percentages, so it is drawn in a square of 100 that is stretched to fit. */
void svg_curve(FILE *out, const char *class, const struct time_scale *time, const struct axis *axis,
	       const json_t *values)
{
	double gap_ns = INFINITY;

	fprintf(out,
		"<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\">"
		"<path class=\"curve %s\" d=\"",
		class);
	for (size_t i = 0; i < time->steps; i++) {
		double value = history_value(values, i);
		/* A duration that is longer than the empty steps before it covers them. */
		bool joined = value >= gap_ns;

		if (joined)
			fprintf(out, "V%.1f", axis_y(axis, value));
		else if (!isnan(value))
			fprintf(out, "M%.2f %.1f", time_step_x(time, (double)i),
				axis_y(axis, value));
		if (!isnan(value))
			fprintf(out, "H%.2f", time_step_x(time, (double)i + 1));
		gap_ns = isnan(value) ? gap_ns + time->step_ns : 0;
	}
	fputs("\"/></svg>\n", out);
}

void svg_step_tips(FILE *out, const struct time_scale *time, const json_t *series)
{
	for (size_t i = 0; i < time->steps; i++) {
		double longest = history_value(value_at(series, "max_ns"), i);
		double mean = history_value(value_at(series, "mean_ns"), i);
		double count = history_value(value_at(series, "count"), i);
		struct svg_box strip = { time_step_x(time, (double)i), 0,
					 time_step_x(time, (double)i + 1), 100 };
		struct label figures = value_format(longest, UNIT_NS);

		if (count > 1)
			figures = label_printf("longest of %s: %s, mean %s",
					       value_format(count, UNIT_COUNT).s, figures.s,
					       value_format(mean, UNIT_NS).s);
		if (!isnan(longest))
			svg_rect(
				out, "strip", strip,
				label_printf("at %s, %s", time_step_label(time, i).s, figures.s).s);
	}
}
