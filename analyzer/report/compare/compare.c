#include "analyzer/report/compare/compare.h"

#include <string.h>

#include "analyzer/report/compare/change.h"
#include "analyzer/report/model/plot.h"
#include "analyzer/report/model/verdict.h"
#include "analyzer/report/term/sections.h"

#define NAME_WIDTH 39
#define FIGURE_WIDTH 10

struct comparison {
	struct sheet sheet;
	struct pair histories;
	struct pair past; /* the history of the queue being written */
	struct margins margins; /* for the figures being written */
	unsigned int regressions, improvements, figures;
	bool smoother; /* hitches, time frozen or a frame rate got much better */
	bool outweighed; /* by that, so the latency being written is no regression if it is worse */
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
	} else if (change.movement == MOVED_MUCH_WORSE && !comparison->outweighed) {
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
static void smoothness_figure(struct comparison *comparison, const char *name, struct change change,
			      enum unit unit)
{
	figure(comparison, name, change, unit, true);
	comparison->smoother |= change.movement == MOVED_MUCH_BETTER;
}

/* Widens the noise of the figures that follow by the drift between two @series. */
static void allow_drift(struct comparison *comparison, const char *name, struct pair series)
{
	double drift = comparison->margins.drift = change_drift(series);

	if (!name || !(drift > comparison->margins.tolerance))
		return;
	put_figures(&comparison->sheet, TONE_DIM, label_printf("%s drift", name).s, "", "",
		    words_change(1, drift).s);
	sheet_newline(&comparison->sheet);
}

static void count_figure(struct comparison *comparison, const char *name, struct pair pair,
			 const char *path)
{
	if (value_amount(pair.of[OLD], path) + value_amount(pair.of[NEW], path) > 0)
		figure(comparison, name, change_listed(pair, path), UNIT_COUNT, false);
}

static void failure_figure(struct comparison *comparison, struct pair pair, const char *failures,
			   const char *attempts)
{
	struct change failed = change_listed(pair, failures), tried = change_listed(pair, attempts);
	double shares[] = { failed.values[OLD] / tried.values[OLD],
			    failed.values[NEW] / tried.values[NEW] };

	if (shares[OLD] > 0 || shares[NEW] > 0)
		figure(comparison, failures,
		       change_of_share(shares, tried.values, comparison->margins), UNIT_SHARE,
		       true);
}

static void blame_figure(struct comparison *comparison, const char *name, struct pair queues,
			 const char *path)
{
	struct change shares = change_listed(queues, path),
		      answered = change_listed(queues, "answered");

	figure(comparison, name,
	       change_of_share(shares.values, answered.values, comparison->margins), UNIT_SHARE,
	       false);
}

static void percentile_figure(struct comparison *comparison, const char *name, struct pair dists,
			      const char *key)
{
	figure(comparison, label_printf("%s %s", name, key).s,
	       change_of_percentile(dists, key, comparison->margins), UNIT_NS, true);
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
	comparison->margins.drift = NAN;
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
	allow_drift(comparison, NULL,
		    pair_at(comparison->past,
			    value_flag(commands.of[NEW], "fenced") ? "fenced" : "unfenced"));
	percentile_figure(comparison, key, dists, "p50");
	percentile_figure(comparison, key, dists, "p99");
}

static struct label queue_key(const json_t *queue)
{
	return words_queue(NULL, queue);
}

static void latency_figures(struct comparison *comparison, struct pair queues, const char *fencing)
{
	allow_drift(comparison, fencing, pair_at(comparison->past, fencing));
	dist_figures(comparison, fencing, pair_at(queues, label_printf("%s_ns", fencing).s));
}

static void compare_queue(struct comparison *comparison, struct pair queues, const char *key)
{
	if (value_amount(queues.of[OLD], "queued") + value_amount(queues.of[NEW], "queued") == 0)
		return;
	for (int side = OLD; side <= NEW; side++)
		comparison->past.of[side] =
			history_queue(comparison->histories.of[side], queues.of[side]);
	begin(comparison, "Queue", key);
	count_figure(comparison, "queued", queues, "queued");
	figure(comparison, "rate", change_of_rate(queues, "queued", comparison->margins), UNIT_RATE,
	       false);
	failure_figure(comparison, queues, "errors", "answered");
	count_figure(comparison, "peak depth", queues, "depth_max");
	blame_figure(comparison, "host's share", queues, SPLIT_HOST_SHARE);
	blame_figure(comparison, "guest's share", queues, SPLIT_GUEST_SHARE);
	comparison->outweighed = comparison->smoother;
	latency_figures(comparison, queues, "unfenced");
	latency_figures(comparison, queues, "fenced");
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

/* The alternative is a scanout, whose rate counts idle time, so a fall in it may mean nothing. */
static bool are_streams(struct pair pair)
{
	return value_at(pair.of[OLD], "kind") || value_at(pair.of[NEW], "kind");
}

static struct pair past_frames(const struct comparison *comparison, struct pair streams)
{
	struct pair past;

	for (int side = OLD; side <= NEW; side++)
		past.of[side] = (are_streams(streams) ? history_stream : history_scanout)(
			comparison->histories.of[side], streams.of[side]);
	return pair_at(past, "frames");
}

static void weigh_frame_rate(struct comparison *comparison, struct pair streams, const char *key)
{
	struct margins margins = comparison->margins;

	margins.drift = change_drift(past_frames(comparison, streams));
	comparison->smoother |=
		are_streams(streams) && !is_handful(pair_at(streams, "frame_ns")) &&
		change_of_rate(streams, "frames", margins).movement == MOVED_MUCH_BETTER;
}

static void compare_stream(struct comparison *comparison, struct pair streams, const char *key)
{
	struct pair dists = pair_at(streams, "frame_ns");

	if (is_handful(dists))
		return;
	begin(comparison, "Frames", key);
	count_figure(comparison, "frames", streams, "frames");
	allow_drift(comparison, "frame time", past_frames(comparison, streams));
	figure(comparison, are_streams(streams) ? "frame rate" : "rate",
	       change_of_rate(streams, "frames", comparison->margins), UNIT_RATE,
	       are_streams(streams));
	comparison->outweighed = comparison->smoother;
	failure_figure(comparison, streams, "late", "frames");
	dist_figures(comparison, "frame time", dists);
	comparison->outweighed = false;
}

/* A snapshot of the first release has no streams, only scanouts. */
static void compare_streams(struct comparison *comparison, struct pair snapshots)
{
	struct pair streams = pair_at(snapshots, "total.streams");

	if (!streams.of[OLD] || !streams.of[NEW])
		streams = pair_at(snapshots, "total.scanouts");
	join(comparison, streams, stream_key, weigh_frame_rate);
	join(comparison, streams, stream_key, compare_stream);
}

static void compare_hitches(struct comparison *comparison, struct pair snapshots)
{
	/* Having no hitch is no merit in a run that drew nothing. */
	if (!value_length(snapshots.of[OLD], "total.streams") ||
	    !value_length(snapshots.of[NEW], "total.streams"))
		return;
	begin(comparison, "Hitches", "");
	smoothness_figure(comparison, "time frozen",
			  change_of_frozen(snapshots, comparison->margins), UNIT_NS);
	smoothness_figure(comparison, "hitches", change_of_hitches(snapshots, comparison->margins),
			  UNIT_COUNT);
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

static void compare_finding(struct comparison *comparison, struct pair snapshots, const char *key,
			    double old, double new)
{
	const char *rule = strchr(key, ' ') ? strchr(key, ' ') + 1 : key;
	/* Hitches have a test of their own, which allows for chance. */
	bool grave = strcmp(rule, "hitch") != 0 && (!strncmp(key, "error ", strlen("error ")) ||
						    !strncmp(key, "warning ", strlen("warning ")));

	put_figures(&comparison->sheet, TONE_PLAIN, key, value_format(old, UNIT_COUNT).s,
		    value_format(new, UNIT_COUNT).s, "");
	if (old * new == 0 && was_unchecked(snapshots.of[old == 0 ? OLD : NEW], rule))
		mark(comparison, TONE_DIM, "not checked");
	else if (old == 0 && grave)
		mark_regression(comparison, label_printf("new %s", key).s);
	else if (old == 0)
		mark(comparison, TONE_CYAN, "new");
	else if (new == 0)
		mark(comparison, TONE_GREEN, "gone");
	comparison->improvements += new == 0 && grave && !was_unchecked(snapshots.of[NEW], rule);
	sheet_newline(&comparison->sheet);
}

static void compare_findings(struct comparison *comparison, struct pair snapshots)
{
	json_t *old = count_findings(snapshots.of[OLD]), *new = count_findings(snapshots.of[NEW]);
	const char *key;
	json_t *count;

	if (json_object_size(old) + json_object_size(new))
		begin(comparison, "Findings", "");
	json_object_foreach(new, key, count)
		compare_finding(comparison, snapshots, key,
				json_real_value(json_object_get(old, key)), json_real_value(count));
	json_object_foreach(old, key, count)
		if (!json_object_get(new, key))
			compare_finding(comparison, snapshots, key, json_real_value(count), 0);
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
			   100 * (comparison->margins.tolerance - 1), comparison->improvements)
			   .s);
	return COMPARE_PASSED;
}

enum compare_result report_compare(FILE *out, const json_t *before, const json_t *after,
				   double tolerance_percent, const struct text_style *style)
{
	struct pair snapshots = { { before, after } };
	struct comparison comparison = { .sheet = report_sheet(style),
					 .histories = pair_at(snapshots, "history.whole"),
					 .margins.tolerance = 1 + tolerance_percent / 100 };
	struct sheet head = report_sheet(style);
	enum compare_result result;

	compare_hitches(&comparison, snapshots);
	compare_findings(&comparison, snapshots);
	compare_streams(&comparison, snapshots);
	join(&comparison, pair_at(snapshots, "total.queues"), queue_key, compare_queue);
	sheet_newline(&comparison.sheet);
	sheet_wrap(&comparison.sheet, TONE_DIM,
		   "A change with no mark is within the noise, or is a count or a maximum, which "
		   "are not tested. "
		   "Drift is how far the two runs wander against each other from start to end, and "
		   "counts as noise.");
	result = draw_outcome(&head, &comparison);
	describe(&head, "Old  ", before);
	describe(&head, "New  ", after);
	sheet_print(&head, out, style->color);
	sheet_print(&comparison.sheet, out, style->color);
	sheet_free(&head);
	sheet_free(&comparison.sheet);
	return result;
}
