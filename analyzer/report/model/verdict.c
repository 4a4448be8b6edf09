#include "analyzer/report/model/verdict.h"

#include <string.h>
#include <time.h>

#define LATEST_TIME_S (sizeof(time_t) > 4 ? UINT32_MAX : INT32_MAX)

bool finding_is_of_hitches(const json_t *finding)
{
	return value_is(finding, "rule", "hitch") || value_is(finding, "rule", "input-lag");
}

struct label words_occurrence(const struct scope *scope, const json_t *item)
{
	double first_ns = scope_moment_ns(scope, item, "time_ns");
	double last_ns = scope_moment_ns(scope, item, "last_ns");
	struct label text = { "" };

	if (value_amount(item, "count") > 1)
		words_append_figure(&text, "", item, "count", " times");
	if (last_ns > first_ns)
		words_append(&text,
			     label_printf("from %s to %s (%s)", value_format_moment(first_ns).s,
					  value_format_moment(last_ns).s,
					  value_format(last_ns - first_ns, UNIT_NS).s)
				     .s);
	else if (!isnan(first_ns))
		words_append(&text, label_printf("at %s", value_format_moment(first_ns).s).s);
	if (value_flag(item, "ongoing"))
		words_append(&text, value_is(scope->snapshot, "source.kind", "live") ?
					    "ongoing" :
					    "not over at the end");
	return text;
}

static struct label date_at(const struct scope *scope, const json_t *item, const char *path)
{
	double ns = value_number(scope->snapshot, "source.wall_start_ns") +
		    scope_moment_ns(scope, item, path);
	time_t seconds = (time_t)fmin(ns / 1e9, LATEST_TIME_S);
	struct label date = { "" };
	struct tm local;

	if (!isnan(ns) && localtime_r(&seconds, &local))
		strftime(date.s, sizeof(date.s), "%F %T %Z", &local);
	return date;
}

struct label words_dates(const struct scope *scope, const json_t *item)
{
	struct label first = date_at(scope, item, "time_ns"),
		     last = date_at(scope, item, "last_ns");

	if (!*first.s || !*last.s || !strcmp(first.s, last.s))
		return first;
	return label_printf("%s to %s", first.s, last.s);
}

struct label words_place(const struct scope *scope, const json_t *item)
{
	const json_t *task = value_at(item, "task");
	struct label text = { "" };

	if (!isnan(value_number(item, "device")))
		text = words_device(scope, item);
	if (value_string(item, "command", NULL))
		words_append(&text, value_string(item, "command", ""));
	words_append_figure(&text, "seqno ", item, "seqno", "");
	if (json_is_object(task))
		words_append(&text, words_owner(scope, task).s);
	return text;
}

struct label words_evidence(const struct scope *scope, const json_t *item)
{
	json_t *evidence = (json_t *)value_at(item, "evidence"), *value;
	const json_t *reply = value_at(item, "reply"); /* the name of the evidence's code */
	struct label text = { "" };
	const char *key;

	json_object_foreach(evidence, key, value)
		words_append(&text,
			     value_named(key, reply && !strcmp(key, "reply") ? reply : value).s);
	words_append_figure(&text, "knock-on symptoms ", item, "folded", "");
	return text;
}

const char *words_status(const struct scope *scope)
{
	static const char *const statuses[] = { "HEALTHY", "WARNING", "ERROR" };

	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++)
		if (!strcasecmp(value_string(scope->view, "verdict.status", ""), statuses[i]))
			return statuses[i];
	return "UNKNOWN";
}

const char *words_verdict(const struct scope *scope)
{
	return value_string(scope->view, "verdict.text", "-");
}

struct label words_verdict_side(const struct scope *scope)
{
	const char *side = value_string(scope->view, "verdict.blame", NULL);
	const json_t *finding = verdict_finding(scope);
	struct label text = { "" };

	if (side)
		text = label_printf("%s side", side);
	/* Its sentence counts the hitches of one cause, and the figures below count them all. */
	if (finding_is_of_hitches(finding) &&
	    value_number(finding, "count") < value_number(scope->snapshot, "hitches.count"))
		words_append(&text,
			     label_printf("%s of all %s hitches", value_label(finding, "count").s,
					  value_label(scope->snapshot, "hitches.count").s)
				     .s);
	words_append(&text, value_flag(scope->view, "verdict.ended") ? "now over" : "");
	return text;
}

const json_t *verdict_finding(const struct scope *scope)
{
	const json_t *index = value_at(scope->view, "verdict.finding");

	return json_is_integer(index) ? json_array_get(value_at(scope->snapshot, "findings"),
						       (size_t)json_integer_value(index)) :
					NULL;
}

const char *words_verdict_advice(const struct scope *scope)
{
	return value_string(verdict_finding(scope), "advice",
			    value_string(scope->view, "verdict.advice", ""));
}

struct label words_blame_caveat(const struct scope *scope)
{
	const json_t *queues = value_at(scope->view, "queues"), *queue;
	const char *side = value_string(scope->view, "verdict.blame", NULL);
	double host_ns = 0, guest_ns = 0;
	size_t i;

	value_foreach_drawn(queues, i, queue) {
		host_ns += value_amount(queue, SPLIT_HOST);
		guest_ns += value_amount(queue, SPLIT_WORKER) + value_amount(queue, SPLIT_HANDLING);
	}
	if (!side || (strcmp(side, "host") ? guest_ns >= host_ns : host_ns >= guest_ns))
		return (struct label){ "" };
	return label_printf(
		"The verdict blames the %s all the same. These shares cover every command of the "
		"run, from its queueing to its reply. The verdict is about the moments that went "
		"wrong, including the time in which nothing was queued.",
		side);
}
