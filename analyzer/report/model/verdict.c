#include "analyzer/report/model/verdict.h"

#include <string.h>
#include <time.h>

#define LATEST_TIME_S (sizeof(time_t) > 4 ? UINT32_MAX : INT32_MAX)

bool finding_is_ongoing(const struct scope *scope, const json_t *finding)
{
	if (value_at(finding, "ongoing"))
		return value_flag(finding, "ongoing");
	/* Older snapshots have only "active", which stays set for some seconds after the end. */
	return value_flag(finding, "active") &&
	       value_amount(finding, "last_ns") + 1e9 >=
		       value_amount(scope->snapshot, "source.end_ns");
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
	if (finding_is_ongoing(scope, item))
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
	const char *text = value_string(scope->view, "verdict.text", "-");

	if (value_is(scope->view, "verdict.status", "healthy") &&
	    !strncmp(text, "Healthy ", strlen("Healthy ")))
		return text + strlen("Healthy ");
	return text;
}

struct label words_verdict_side(const struct scope *scope)
{
	const char *side = value_string(scope->view, "verdict.blame", NULL);
	struct label text = { "" };

	if (side)
		text = label_printf("%s side", side);
	words_append(&text, value_flag(scope->view, "verdict.ended") ? "now over" : "");
	return text;
}

const char *words_verdict_advice(const struct scope *scope)
{
	const json_t *findings = value_at(scope->snapshot, "findings"), *finding;
	size_t i;

	value_foreach_drawn(findings, i, finding)
		if (words_verdict_repeats(scope, finding))
			return value_string(finding, "advice", "");
	return value_string(scope->view, "verdict.advice", "");
}

const char *words_status_joint(const struct scope *scope)
{
	return value_is(scope->view, "verdict.status", "healthy") ? " " : ": ";
}

bool words_verdict_repeats(const struct scope *scope, const json_t *finding)
{
	return strstr(words_verdict(scope), value_string(finding, "message", "\n"));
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
