#include "analyzer/report/html/charts.h"

#include <string.h>

#include "analyzer/report/html/markup.h"
#include "analyzer/report/model/verdict.h"

/* Hitches have marks of their own, on the streams that they froze. */
static bool finding_concerns(const json_t *finding, const json_t *item)
{
	double device = value_number(finding, "device"), own = value_number(item, "device");

	return !finding_is_of_hitches(finding) && (isnan(device + own) || device == own);
}

void chart_mark_findings(FILE *out, const struct scope *scope, const json_t *item, const char *axes)
{
	static const char *const severities[] = { "error", "warning" };
	const json_t *findings = value_at(scope->snapshot, "findings"), *finding;
	struct label rules[ARRAY_SIZE(severities)] = { 0 };
	struct time_scale time = time_scale_of(scope);
	size_t i;

	value_foreach_drawn(findings, i, finding) {
		const char *rule = value_string(finding, "rule", "-");
		size_t s = value_is(finding, "severity", severities[1]);
		struct svg_box span = {
			axis_x(&time.axis, scope_moment_ns(scope, finding, "time_ns")), 0,
			axis_x(&time.axis, scope_moment_ns(scope, finding, "last_ns")), 2
		};

		if (!value_is(finding, "severity", severities[s]) ||
		    !finding_concerns(finding, item))
			continue;
		svg_rect(out, label_printf("span %s", severities[s]).s, span,
			 label_printf("%s, %s", rule, words_occurrence(scope, finding).s).s);
		if (!strstr(rules[s].s, rule))
			words_append(&rules[s], rule);
	}
	svg_x_axis(out, time.axis);
	svg_legend(out, axes);
	for (size_t s = 0; s < ARRAY_SIZE(severities); s++)
		markup_element(out, "span", label_printf("span %s", severities[s]).s, rules[s].s);
}

static const json_t *queue_history(const struct scope *scope, const json_t *queue, const char *key)
{
	return value_at(history_queue(value_at(scope->snapshot, "history.whole"), queue), key);
}

void chart_latency(FILE *out, const struct scope *scope, const json_t *queue, size_t fencing)
{
	const json_t *series = queue_history(scope, queue, fencings[fencing].name);
	struct axis axis = { INFINITY, 0, SCALE_LOGARITHMIC, UNIT_NS };
	struct time_scale time = time_scale_of(scope);

	for (size_t i = 0; i < time.steps; i++) {
		axis.low = fmin(axis.low, history_value(value_at(series, "mean_ns"), i));
		axis.high = fmax(axis.high, history_value(value_at(series, "max_ns"), i));
	}
	if (axis.high < axis.low)
		return;
	axis.low = fmax(axis.low, 1000) / 2;
	axis.high = fmax(axis.high * 1.5, axis.low * 4);
	svg_figure(out, "durations", words_fencing(queue, fencing).s,
		   label_printf("steps of %s", value_format(time.step_ns, UNIT_NS).s).s);
	svg_plot(out, &axis);
	svg_step_tips(out, &time, series);
	svg_curve(out, "longest", &time, &axis, value_at(series, "max_ns"));
	svg_curve(out, "mean", &time, &axis, value_at(series, "mean_ns"));
	chart_mark_findings(out, scope, queue, "latency (logarithmic) over time");
	fputs("<span class=\"mean\">mean</span><span class=\"longest\">longest</span>", out);
	svg_end(out);
}

void chart_counts(FILE *out, const struct scope *scope, const json_t *queue, const char *key,
		  const char *quantity)
{
	const json_t *counts = queue_history(scope, queue, key);
	struct axis axis = { 0, 0, SCALE_LINEAR, UNIT_COUNT };
	struct time_scale time = time_scale_of(scope);

	for (size_t i = 0; i < time.steps; i++)
		axis.high = fmax(axis.high, history_value(counts, i));
	if (axis.high == 0)
		return;
	svg_figure(out, "counts", label_printf("%s, %s", words_queue(scope, queue).s, quantity).s,
		   label_printf("steps of %s", value_format(time.step_ns, UNIT_NS).s).s);
	svg_plot(out, &axis);
	for (size_t i = 0; i < time.steps; i++) {
		double count = history_value(counts, i);
		struct svg_box bar = { time_step_x(&time, (double)i), axis_y(&axis, count),
				       time_step_x(&time, (double)i + 1), 100 };

		if (count > 0)
			svg_rect(out, "bar step", bar,
				 label_printf("at %s: %s", time_step_label(&time, i).s,
					      value_format(count, UNIT_COUNT).s)
					 .s);
	}
	chart_mark_findings(out, scope, queue, label_printf("%s over time", quantity).s);
	svg_end(out);
}

static void write_bins(FILE *out, const struct bins *bins, const struct axis *axis)
{
	for (unsigned int i = 0; i < bins->count; i++) {
		/* A lone outlier must stay visible. */
		struct svg_box bar = { 100 * (i + 0.05) / bins->count,
				       fmin(axis_y(axis, bins->counts[i]), 98),
				       100 * (i + 0.95) / bins->count, 100 };

		if (bins->counts[i] > 0)
			svg_rect(out, "bar", bar,
				 label_printf("%s to %s: %s",
					      value_format(bins_edge_ns(bins, i), UNIT_NS).s,
					      value_format(bins_edge_ns(bins, i + 1), UNIT_NS).s,
					      value_format(bins->counts[i], UNIT_COUNT).s)
					 .s);
	}
}

static void write_percentile(FILE *out, const struct bins *bins, const json_t *dist,
			     const char *key)
{
	struct axis axis = bins_axis(bins);
	double x = axis_x(&axis, value_number(dist, key));

	svg_line(out, "marker", (struct svg_box){ x, 0, x, 100 });
	svg_text(out, key, x, 0, key);
}

void chart_histogram(FILE *out, const struct scope *scope, const char *title, const char *quantity,
		     const char *counted, const json_t *dist)
{
	struct axis axis = { 0, 0, SCALE_LINEAR, UNIT_COUNT };
	struct bins bins;

	bins_fill(&bins, dist, 64);
	bins_widen(&bins, 24);
	if (!bins.count)
		return;
	axis.high = bins.peak;
	svg_figure(out, "histogram", title, words_percentiles(scope, dist).s);
	svg_plot(out, &axis);
	write_bins(out, &bins, &axis);
	write_percentile(out, &bins, dist, "p50");
	write_percentile(out, &bins, dist, "p99");
	svg_x_axis(out, bins_axis(&bins));
	svg_legend(out, label_printf("%s by %s (logarithmic)", counted, quantity).s);
	svg_end(out);
}

void chart_split(FILE *out, const char *title, const json_t *from, const struct split_part *parts,
		 size_t count)
{
	double total_ns = 0;

	for (size_t i = 0; i < count; i++)
		total_ns += value_amount(from, parts[i].path);
	if (total_ns == 0)
		return;
	svg_figure(out, "wide", title, "shares of the summed latency");
	fputs("</figcaption><p class=\"split\">", out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "<i class=\"%s\" style=\"width:%.2f%%\"></i>", parts[i].class,
			100 * value_amount(from, parts[i].path) / total_ns);
	fputs("</p><p class=\"legend\">", out);
	for (size_t i = 0; i < count; i++)
		markup_element(
			out, "span", parts[i].class,
			label_printf("%s %s", parts[i].name,
				     value_format(value_number(from, parts[i].path) / total_ns,
						  UNIT_SHARE)
					     .s)
				.s);
	svg_end(out);
}
