#include "analyzer/report/compare/compare.h"

#include <string.h>

#include "analyzer/report/compare/change.h"
#include "analyzer/report/model/verdict.h"
#include "analyzer/report/term/sections.h"

#define NAME_WIDTH 39
#define FIGURE_WIDTH 10

struct comparison {
	struct sheet sheet;
	struct pair snapshots;
	double tolerance; /* a factor */
	unsigned int regressions, improvements, figures;
	/* Of the figures that a person sees, one got much better; one got much worse. */
	bool smoother, rougher;
	bool outweighed; /* the figures being written are no regression if the run got smoother */
	const char *subject; /* of the section being written */
	struct label first_regression;
};

typedef struct label key_fn(const json_t *item);
typedef void compare_fn(struct comparison *comparison, struct pair pair, const char *key);

static struct pair pair_at(struct pair pair, const char *path)
{
	return (struct pair){ { value_at(pair.of[OLD], path), value_at(pair.of[NEW], path) } };
}

static const json_t *find(const json_t *list, key_fn *key_of, const char *key)
{
	const json_t *item;
	size_t i;

	value_foreach_drawn(list, i, item)
		if (!strcmp(key_of(item).s, key))
			return item;
	return NULL;
}

/* Calls @compare once for each key in either list. */
static void join(struct comparison *comparison, struct pair lists, key_fn *key_of,
		 compare_fn *compare)
{
	const json_t *item;
	size_t i;

	for (int side = NEW; side >= OLD; side--) {
		value_foreach_drawn(lists.of[side], i, item) {
			struct label key = key_of(item);
			struct pair pair = { { find(lists.of[OLD], key_of, key.s),
					       find(lists.of[NEW], key_of, key.s) } };

			if (item == pair.of[side] && (side == NEW || !pair.of[NEW]))
				compare(comparison, pair, key.s);
		}
	}
}

static void mark(struct comparison *comparison, unsigned int tone, const char *text)
{
	sheet_put(&comparison->sheet, tone, label_printf("  %s", text).s);
}

static void mark_regression(struct comparison *comparison, const char *what)
{
	if (!comparison->regressions++)
		comparison->first_regression = label_printf("%s", what);
	mark(comparison, TONE_RED | TONE_BOLD, "REGRESSION");
}

static void put_figures(struct sheet *sheet, unsigned int tone, const char *name, const char *old,
			const char *new, const char *change)
{
	sheet_left(sheet, tone, name, NAME_WIDTH);
	sheet_right(sheet, tone, old, FIGURE_WIDTH);
	sheet_right(sheet, tone, new, FIGURE_WIDTH);
	sheet_right(sheet, tone, change, FIGURE_WIDTH - 1);
}

static struct label words_change(double old, double new)
{
	double ratio = new / old;

	if (!isfinite(ratio))
		return label_printf("%s", "");
	if (ratio >= 10)
		return label_printf("x%s", value_format(round(ratio), UNIT_COUNT).s);
	return label_printf(fabs(ratio - 1) < 0.005 ? "%.0f%%" : "%+.0f%%",
			    fabs(ratio - 1) < 0.005 ? 0 : 100 * (ratio - 1));
}

/* One line. A figure that is neither good nor bad is not @judged, and cannot regress. */
static void figure(struct comparison *comparison, const char *name, struct change change,
		   enum unit unit, bool judged)
{
	double old = change.values[OLD], new = change.values[NEW];
	struct label from = value_format(old, unit), to = value_format(new, unit);

	if (isnan(old) && isnan(new))
		return;
	comparison->figures += judged && old + new > 0;
	put_figures(&comparison->sheet, TONE_PLAIN, name, from.s, to.s, words_change(old, new).s);
	if (!judged && change.movement != MOVED_WITHIN_NOISE) {
		mark(comparison, TONE_CYAN, "changed");
	} else if (change.movement == MOVED_MUCH_WORSE &&
		   !(comparison->outweighed && comparison->smoother && !comparison->rougher)) {
		mark_regression(comparison,
				label_printf("%s%s%s went from %s to %s", comparison->subject,
					     *comparison->subject ? " " : "", name, from.s, to.s)
					.s);
	} else if (change.movement >= MOVED_WORSE) {
		mark(comparison, TONE_YELLOW, "worse");
	} else if (change.movement != MOVED_WITHIN_NOISE) {
		comparison->improvements++;
		mark(comparison, TONE_GREEN, "better");
	}
	sheet_newline(&comparison->sheet);
}

/* One of the figures that a person sees, which outweigh latency. */
static void seen_figure(struct comparison *comparison, const char *name, struct change change,
			enum unit unit)
{
	figure(comparison, name, change, unit, true);
	comparison->smoother |= change.movement == MOVED_MUCH_BETTER;
	comparison->rougher |= change.movement == MOVED_MUCH_WORSE;
}

static void count_figure(struct comparison *comparison, const char *name, struct pair pair,
			 const char *path)
{
	if (value_amount(pair.of[OLD], path) + value_amount(pair.of[NEW], path) > 0)
		figure(comparison, name, change_listed(pair, path), UNIT_COUNT, false);
}

static struct change change_of_failures(const struct comparison *comparison, struct pair pair,
					const char *failures, const char *attempts)
{
	struct change failed = change_listed(pair, failures), tried = change_listed(pair, attempts);
	double shares[] = { failed.values[OLD] / tried.values[OLD],
			    failed.values[NEW] / tried.values[NEW] };

	return change_of_share(shares, tried.values, comparison->tolerance);
}

static void failure_figure(struct comparison *comparison, struct pair pair, const char *failures,
			   const char *attempts)
{
	struct change change = change_of_failures(comparison, pair, failures, attempts);

	if (change.values[OLD] > 0 || change.values[NEW] > 0)
		figure(comparison, failures, change, UNIT_SHARE, true);
}

static void blame_figure(struct comparison *comparison, const char *name, struct pair queues,
			 const char *path)
{
	struct change shares = change_listed(queues, path),
		      answered = change_listed(queues, "answered");

	figure(comparison, name,
	       change_of_share(shares.values, answered.values, comparison->tolerance), UNIT_SHARE,
	       false);
}

static void percentile_figure(struct comparison *comparison, const char *name, struct pair dists,
			      const char *key)
{
	figure(comparison, label_printf("%s %s", name, key).s,
	       change_of_percentile(dists, key, comparison->tolerance), UNIT_NS, true);
}

/* The percentiles of so few are noise, and would bury the rest. */
static bool is_handful(struct pair dists)
{
	return fmax(value_amount(dists.of[OLD], "count"), value_amount(dists.of[NEW], "count")) <
	       10;
}

static void dist_figures(struct comparison *comparison, const char *name, struct pair dists)
{
	percentile_figure(comparison, name, dists, "p50");
	if (is_handful(dists))
		return;
	percentile_figure(comparison, name, dists, "p90");
	percentile_figure(comparison, name, dists, "p99");
	figure(comparison, label_printf("%s max", name).s, change_listed(dists, "max"), UNIT_NS,
	       false);
}

static void begin(struct comparison *comparison, const char *title, const char *subject)
{
	comparison->subject = subject;
	draw_section(&comparison->sheet, title, subject);
	put_figures(&comparison->sheet, TONE_DIM, "", "Old", "New", "Change");
	sheet_newline(&comparison->sheet);
}

static struct label command_key(const json_t *command)
{
	return label_printf("%s%s", value_string(command, "type", "-"),
			    value_flag(command, "fenced") ? ", fenced" : "");
}

static void compare_command(struct comparison *comparison, struct pair commands, const char *key)
{
	struct pair dists = pair_at(commands, "latency_ns");

	count_figure(comparison, label_printf("%s count", key).s, dists, "count");
	if (is_handful(dists))
		return;
	percentile_figure(comparison, key, dists, "p50");
	percentile_figure(comparison, key, dists, "p99");
}

static struct label queue_key(const json_t *queue)
{
	return words_queue(NULL, queue);
}

static void compare_queue(struct comparison *comparison, struct pair queues, const char *key)
{
	if (value_amount(queues.of[OLD], "queued") + value_amount(queues.of[NEW], "queued") == 0)
		return;
	begin(comparison, "Queue", key);
	count_figure(comparison, "queued", queues, "queued");
	figure(comparison, "rate",
	       change_of_rate(change_listed(queues, "rate").values, queues, "queued",
			      comparison->tolerance),
	       UNIT_RATE, false);
	failure_figure(comparison, queues, "errors", "answered");
	count_figure(comparison, "peak depth", queues, "depth_max");
	blame_figure(comparison, "host's share", queues, SPLIT_HOST_SHARE);
	blame_figure(comparison, "guest's share", queues, SPLIT_GUEST_SHARE);
	comparison->outweighed = true;
	for (size_t f = 0; f < ARRAY_SIZE(fencings); f++)
		dist_figures(comparison, fencings[f].name, pair_at(queues, fencings[f].latency));
	join(comparison, pair_at(queues, "commands"), command_key, compare_command);
	comparison->outweighed = false;
}

/* A process is known by its name, since its pid differs from run to run. */
static struct label stream_key(const json_t *stream)
{
	if (value_is(stream, "kind", "process"))
		return label_printf("%s", value_string(stream, "process", "unknown"));
	return words_scanout(NULL, stream);
}

static void compare_stream(struct comparison *comparison, struct pair streams, const char *key)
{
	struct pair dists = pair_at(streams, "frame_ns");
	struct change rate = change_of_rate(change_listed(streams, "rate").values, streams,
					    "frames", comparison->tolerance);
	struct change moving = change_listed(streams, "moving_ns");
	struct change frames = change_listed(streams, "frames");

	/* Frames in a second of the whole run, since dense freezes may have passed for idleness. */
	for (int side = OLD; side <= NEW; side++)
		frames.values[side] /=
			value_number(comparison->snapshots.of[side], "total.duration_ns");
	comparison->rougher |=
		change_of_rate(frames.values, streams, "frames", comparison->tolerance).movement ==
		MOVED_MUCH_WORSE;
	if (is_handful(dists))
		return;
	begin(comparison, "Frames", key);
	count_figure(comparison, "frames", streams, "frames");
	/* A rate that may include idle time says nothing of smoothness. */
	if (isnan(moving.values[OLD] + moving.values[NEW]))
		figure(comparison, "frame rate", rate, UNIT_RATE, false);
	else
		seen_figure(comparison, "frame rate", rate, UNIT_RATE);
	comparison->outweighed = true;
	failure_figure(comparison, streams, "late", "frames");
	dist_figures(comparison, "frame time", dists);
	comparison->outweighed = false;
}

/* Fewer hitches are no merit in a run that is rougher in another way. */
static void hitch_figure(struct comparison *comparison, const char *name, struct change change,
			 enum unit unit)
{
	if (change.movement < MOVED_WORSE && comparison->rougher)
		figure(comparison, name, change, unit, false);
	else
		seen_figure(comparison, name, change, unit);
}

static void compare_hitches(struct comparison *comparison, struct pair snapshots)
{
	if (!value_length(snapshots.of[OLD], "total.streams") ||
	    !value_length(snapshots.of[NEW], "total.streams"))
		return;
	begin(comparison, "Hitches", "");
	hitch_figure(comparison, "time frozen", change_of_frozen(snapshots, comparison->tolerance),
		     UNIT_NS);
	hitch_figure(comparison, "hitches", change_of_hitches(snapshots, comparison->tolerance),
		     UNIT_COUNT);
}

static void compare_input(struct comparison *comparison, struct pair inputs)
{
	struct pair dists = pair_at(inputs, "lag_ns");

	if (value_amount(inputs.of[OLD], "presses") + value_amount(inputs.of[NEW], "presses") == 0)
		return;
	begin(comparison, "Input", "");
	count_figure(comparison, "presses", inputs, "presses");
	seen_figure(comparison, "late presses",
		    change_of_failures(comparison, inputs, "late", "presses"), UNIT_SHARE);
	seen_figure(comparison, "lag p50",
		    change_of_percentile(dists, "p50", comparison->tolerance), UNIT_NS);
	seen_figure(comparison, "lag p90",
		    change_of_percentile(dists, "p90", comparison->tolerance), UNIT_NS);
	figure(comparison, "lag max", change_listed(dists, "max"), UNIT_NS, false);
}

static struct label finding_key(const json_t *finding)
{
	return label_printf("%s %s", value_string(finding, "severity", "-"),
			    value_string(finding, "rule", "-"));
}

/* It was off, lacked its events, or is from a later release. */
static bool was_unchecked(const json_t *snapshot, const char *rule)
{
	const json_t *checked = value_at(snapshot, "total.verdict.checked"), *name;
	size_t i;

	json_array_foreach(checked, i, name)
		if (value_is(name, "", rule))
			return false;
	return checked;
}

static void compare_finding(struct comparison *comparison, struct pair totals, const char *key)
{
	const json_t *either = totals.of[totals.of[NEW] ? NEW : OLD];
	const char *rule = value_string(either, "rule", "");
	/* Hitches and late presses have tests of their own, which allow for chance. */
	bool is_counted = !strcmp(rule, "hitch") || !strcmp(rule, "input-lag");
	bool grave = !is_counted && (value_is(either, "severity", "error") ||
				     value_is(either, "severity", "warning"));
	bool is_new = !totals.of[OLD], is_gone = !totals.of[NEW];

	put_figures(&comparison->sheet, TONE_PLAIN, key,
		    value_format(value_amount(totals.of[OLD], "count"), UNIT_COUNT).s,
		    value_format(value_amount(totals.of[NEW], "count"), UNIT_COUNT).s, "");
	if ((is_new || is_gone) &&
	    was_unchecked(comparison->snapshots.of[is_new ? OLD : NEW], rule)) {
		mark(comparison, TONE_DIM, "not checked");
	} else if (is_new && grave) {
		mark_regression(comparison, label_printf("new %s", key).s);
	} else if (is_new) {
		mark(comparison, TONE_CYAN, "new");
	} else if (is_gone) {
		mark(comparison, TONE_GREEN, "gone");
		comparison->improvements += grave;
	}
	sheet_newline(&comparison->sheet);
}

static void compare_all(struct comparison *comparison)
{
	struct pair snapshots = comparison->snapshots,
		    totals = pair_at(snapshots, "finding_totals");

	comparison->regressions = comparison->improvements = comparison->figures = 0;
	sheet_free(&comparison->sheet);
	compare_hitches(comparison, snapshots);
	compare_input(comparison, pair_at(snapshots, "total.input"));
	if (json_array_size(totals.of[OLD]) + json_array_size(totals.of[NEW]))
		begin(comparison, "Findings", "");
	join(comparison, totals, finding_key, compare_finding);
	join(comparison, pair_at(snapshots, "total.streams"), stream_key, compare_stream);
	join(comparison, pair_at(snapshots, "total.queues"), queue_key, compare_queue);
}

static void describe(struct sheet *sheet, const char *name, const json_t *snapshot)
{
	struct scope scope = scope_of(snapshot, false);

	sheet_put(sheet, TONE_BOLD, name);
	sheet_wrap(sheet, TONE_PLAIN, words_source(&scope).s);
	sheet_pad(sheet, TONE_PLAIN, (unsigned int)strlen(name));
	sheet_wrap(sheet, TONE_DIM,
		   label_printf("%s: %s", words_status(&scope), words_verdict(&scope)).s);
	if (!*words_losses(&scope).s)
		return;
	sheet_pad(sheet, TONE_PLAIN, (unsigned int)strlen(name));
	sheet_wrap(sheet, TONE_YELLOW, label_printf("Losses: %s", words_losses(&scope).s).s);
}

static enum compare_result draw_outcome(struct sheet *sheet, const struct comparison *comparison)
{
	struct label more = label_printf(", and %u more", comparison->regressions - 1);

	if (comparison->regressions) {
		sheet_wrap(sheet, TONE_RED | TONE_BOLD,
			   label_printf("REGRESSION: %s%s", comparison->first_regression.s,
					comparison->regressions > 1 ? more.s : "")
				   .s);
		return COMPARE_REGRESSED;
	}
	if (!comparison->figures) {
		sheet_wrap(sheet, TONE_YELLOW | TONE_BOLD,
			   "NOTHING IN COMMON: no stream or queue has figures in both runs");
		return COMPARE_NOTHING_IN_COMMON;
	}
	sheet_wrap(sheet, TONE_GREEN | TONE_BOLD,
		   label_printf(
			   "NO REGRESSION beyond noise and a tolerance of %g%% (improvements: %u)",
			   100 * (comparison->tolerance - 1), comparison->improvements)
			   .s);
	return COMPARE_PASSED;
}

enum compare_result report_compare(FILE *out, const json_t *before, const json_t *after,
				   double tolerance_percent, const struct text_style *style)
{
	struct comparison comparison = { .sheet = report_sheet(style),
					 .snapshots = { { before, after } },
					 .tolerance = 1 + tolerance_percent / 100 };
	struct sheet head = report_sheet(style);
	enum compare_result result;

	/* A mark can depend on a figure below it, so the first round only weighs them all. */
	compare_all(&comparison);
	compare_all(&comparison);
	sheet_newline(&comparison.sheet);
	sheet_wrap(&comparison.sheet, TONE_DIM,
		   "A change with no mark is within the noise, or is a count or a maximum, which "
		   "are not tested.");
	result = draw_outcome(&head, &comparison);
	describe(&head, "Old  ", before);
	describe(&head, "New  ", after);
	sheet_print(&head, out, style->color);
	sheet_print(&comparison.sheet, out, style->color);
	sheet_free(&head);
	sheet_free(&comparison.sheet);
	return result;
}
