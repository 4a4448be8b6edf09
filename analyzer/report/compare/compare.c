#include "analyzer/report/compare/compare.h"

#include <string.h>

#include "analyzer/report/compare/change.h"
#include "analyzer/report/model/plot.h"
#include "analyzer/report/term/sections.h"

#define NAME_WIDTH 39
#define FIGURE_WIDTH 10

struct comparison {
	struct sheet sheet;
	struct pair histories;
	double tolerance;
	bool passing; /* some queue regressed for only part of the run */
	unsigned int regressions, improvements, figures;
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

/* One line. Only a figure of which less is better, a @cost, can regress. */
static void figure(struct comparison *comparison, const char *name, struct change change,
		   enum unit unit, bool cost)
{
	double old = change.values[OLD], new = change.values[NEW];
	struct label from = value_format(old, unit), to = value_format(new, unit);

	if (isnan(old) && isnan(new))
		return;
	comparison->figures += cost && !isnan(old + new);
	put_figures(&comparison->sheet, TONE_PLAIN, name, from.s, to.s, words_change(old, new).s);
	if (!cost && change.movement != MOVED_WITHIN_NOISE) {
		mark(comparison, TONE_CYAN, "changed");
	} else if (change.movement == MOVED_PAST_TOLERANCE) {
		mark_regression(comparison, label_printf("%s %s went from %s to %s",
							 comparison->subject, name, from.s, to.s)
						    .s);
	} else if (change.movement == MOVED_UP) {
		mark(comparison, TONE_YELLOW, "worse");
	} else if (change.movement == MOVED_DOWN) {
		comparison->improvements++;
		mark(comparison, TONE_GREEN, "better");
	}
	sheet_newline(&comparison->sheet);
}

static void count_figure(struct comparison *comparison, const char *name, struct pair pair,
			 const char *path)
{
	if (value_amount(pair.of[OLD], path) + value_amount(pair.of[NEW], path) > 0)
		figure(comparison, name, change_listed(pair, path), UNIT_COUNT, false);
}

static void rate_figure(struct comparison *comparison, struct pair pair, const char *events)
{
	figure(comparison, "rate", change_of_rate(pair, events), UNIT_RATE, false);
}

static void failure_figure(struct comparison *comparison, struct pair pair, const char *failures,
			   const char *attempts)
{
	struct change failed = change_listed(pair, failures), tried = change_listed(pair, attempts);
	double shares[] = { failed.values[OLD] / tried.values[OLD],
			    failed.values[NEW] / tried.values[NEW] };

	if (shares[OLD] > 0 || shares[NEW] > 0)
		figure(comparison, failures,
		       change_of_share(shares, tried.values, comparison->tolerance), UNIT_SHARE,
		       true);
}

static void blame_figure(struct comparison *comparison, const char *name, struct pair queues,
			 const char *path)
{
	struct change shares = change_listed(queues, path),
		      answered = change_listed(queues, "answered");

	figure(comparison, name, change_of_share(shares.values, answered.values, 0), UNIT_SHARE,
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

static void latency_figures(struct comparison *comparison, struct pair queues, const char *fencing)
{
	struct pair past = { { history_queue(comparison->histories.of[OLD], queues.of[OLD]),
			       history_queue(comparison->histories.of[NEW], queues.of[NEW]) } };
	unsigned int regressions = comparison->regressions;

	dist_figures(comparison, fencing, pair_at(queues, label_printf("%s_ns", fencing).s));
	if (comparison->regressions > regressions)
		comparison->passing |= change_is_passing(pair_at(past, fencing));
}

static void compare_queue(struct comparison *comparison, struct pair queues, const char *key)
{
	if (value_amount(queues.of[OLD], "queued") + value_amount(queues.of[NEW], "queued") == 0)
		return;
	begin(comparison, "Queue", key);
	count_figure(comparison, "queued", queues, "queued");
	rate_figure(comparison, queues, "queued");
	failure_figure(comparison, queues, "errors", "answered");
	count_figure(comparison, "peak depth", queues, "depth_max");
	latency_figures(comparison, queues, "unfenced");
	latency_figures(comparison, queues, "fenced");
	blame_figure(comparison, "host's share", queues, SPLIT_HOST_SHARE);
	blame_figure(comparison, "guest's share", queues, SPLIT_GUEST_SHARE);
	join(comparison, pair_at(queues, "commands"), command_key, compare_command);
}

static struct label scanout_key(const json_t *scanout)
{
	return words_scanout(NULL, scanout);
}

static void compare_scanout(struct comparison *comparison, struct pair scanouts, const char *key)
{
	begin(comparison, "Frames", key);
	count_figure(comparison, "frames", scanouts, "frames");
	rate_figure(comparison, scanouts, "frames");
	failure_figure(comparison, scanouts, "late", "frames");
	dist_figures(comparison, "frame time", pair_at(scanouts, "frame_ns"));
}

static struct label finding_key(const json_t *finding)
{
	return label_printf("%s %s", value_string(finding, "severity", "-"),
			    value_string(finding, "rule", "-"));
}

/* Occurrences by finding_key(), for a list of any length. The caller owns the result. */
static json_t *count_findings(const json_t *snapshot)
{
	json_t *counts = json_object();
	const json_t *finding;
	size_t i;

	json_array_foreach(value_at(snapshot, "findings"), i, finding) {
		struct label key = finding_key(finding);

		json_object_set_new(counts, key.s,
				    json_real(json_real_value(json_object_get(counts, key.s)) +
					      fmax(value_number(finding, "count"), 1)));
	}
	return counts;
}

static void compare_finding(struct comparison *comparison, const char *key, double old, double new)
{
	bool grave = !strncmp(key, "error ", strlen("error ")) ||
		     !strncmp(key, "warning ", strlen("warning "));

	put_figures(&comparison->sheet, TONE_PLAIN, key, value_format(old, UNIT_COUNT).s,
		    value_format(new, UNIT_COUNT).s, "");
	if (old == 0 && grave)
		mark_regression(comparison, label_printf("new %s", key).s);
	else if (old == 0)
		mark(comparison, TONE_CYAN, "new");
	else if (new == 0)
		mark(comparison, TONE_GREEN, "gone");
	comparison->improvements += new == 0 && grave;
	sheet_newline(&comparison->sheet);
}

static void compare_findings(struct comparison *comparison, struct pair snapshots)
{
	json_t *old = count_findings(snapshots.of[OLD]), *new = count_findings(snapshots.of[NEW]);
	const char *key;
	json_t *count;

	if (json_object_size(old) + json_object_size(new))
		begin(comparison, "Findings", NULL);
	json_object_foreach(new, key, count)
		compare_finding(comparison, key, json_real_value(json_object_get(old, key)),
				json_real_value(count));
	json_object_foreach(old, key, count)
		if (!json_object_get(new, key))
			compare_finding(comparison, key, json_real_value(count), 0);
	json_decref(old);
	json_decref(new);
}

static void describe(struct sheet *sheet, const char *name, const json_t *snapshot)
{
	struct scope scope = scope_of(snapshot, false);

	sheet_put(sheet, TONE_BOLD, name);
	sheet_wrap(sheet, TONE_PLAIN, words_source(&scope).s);
	sheet_pad(sheet, TONE_PLAIN, (unsigned int)strlen(name));
	sheet_wrap(sheet, TONE_DIM,
		   label_printf("%s%s%s", words_status(&scope), words_status_joint(&scope),
				words_verdict(&scope))
			   .s);
	if (!*words_losses(&scope).s)
		return;
	sheet_pad(sheet, TONE_PLAIN, (unsigned int)strlen(name));
	sheet_wrap(sheet, TONE_YELLOW, label_printf("Losses: %s", words_losses(&scope).s).s);
}

static struct label words_outcome(const struct comparison *comparison)
{
	if (comparison->regressions > 1)
		return label_printf("REGRESSION: %s, and %u more", comparison->first_regression.s,
				    comparison->regressions - 1);
	if (comparison->regressions)
		return label_printf("REGRESSION: %s", comparison->first_regression.s);
	if (!comparison->figures)
		return label_printf(
			"NO REGRESSION, but the two have no latency in common to compare");
	return label_printf("NO REGRESSION beyond noise and a tolerance of %g%% (improvements: %u)",
			    100 * comparison->tolerance, comparison->improvements);
}

bool report_compare(FILE *out, const json_t *before, const json_t *after, double tolerance_percent,
		    const struct text_style *style)
{
	struct pair snapshots = { { before, after } };
	struct comparison comparison = { .sheet = report_sheet(style),
					 .histories = pair_at(snapshots, "history.whole"),
					 .tolerance = tolerance_percent / 100 };
	struct sheet head = report_sheet(style);
	bool explained;

	compare_findings(&comparison, snapshots);
	explained = comparison.regressions > 0;
	join(&comparison, pair_at(snapshots, "total.queues"), queue_key, compare_queue);
	join(&comparison, pair_at(snapshots, "total.scanouts"), scanout_key, compare_scanout);
	sheet_newline(&comparison.sheet);
	sheet_wrap(&comparison.sheet, TONE_DIM,
		   "Counts and maxima are not tested. Any other change with no mark is within the "
		   "noise for its number of samples.");
	sheet_wrap(&head, (comparison.regressions ? TONE_RED : TONE_GREEN) | TONE_BOLD,
		   words_outcome(&comparison).s);
	if (comparison.passing && !explained)
		sheet_wrap(&head, TONE_YELLOW,
			   "Only part of the new run was slower, as on a busy host: run it again.");
	describe(&head, "Old  ", before);
	describe(&head, "New  ", after);
	sheet_print(&head, out, style->color);
	sheet_print(&comparison.sheet, out, style->color);
	sheet_free(&head);
	sheet_free(&comparison.sheet);
	return comparison.regressions > 0;
}
