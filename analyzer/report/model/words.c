#include "analyzer/report/model/words.h"

#include <string.h>
#include <time.h>

#define LATEST_TIME_S (sizeof(time_t) > 4 ? UINT32_MAX : INT32_MAX)

struct scope scope_of(const json_t *snapshot, bool window)
{
	struct scope scope = { snapshot, value_at(snapshot, window ? "window" : "total"), window,
			       false };
	const json_t *queues = value_at(scope.view, "queues"), *queue;
	size_t i;

	json_array_foreach(queues, i, queue)
		scope.many_devices |= value_amount(queue, "device") !=
				      value_amount(json_array_get(queues, 0), "device");
	return scope;
}

double scope_moment_ns(const struct scope *scope, const json_t *from, const char *path)
{
	double ns = value_number(from, path) - value_amount(scope->snapshot, "source.start_ns");

	return ns < 0 ? 0 : ns;
}

void words_append(struct label *list, const char *text)
{
	*list = label_printf("%s%s%s", list->s, *list->s && *text ? ", " : "", text);
}

struct label words_list(const json_t *from, const char *path)
{
	const json_t *items = value_at(from, path), *item;
	struct label list = { "" };
	size_t i;

	value_foreach_drawn(items, i, item)
		words_append(&list, value_string(item, "", "-"));
	return list;
}

struct label words_moment(const struct scope *scope, const json_t *item)
{
	double ns = scope_moment_ns(scope, item, "");

	return value_format_moment(ns);
}

void words_append_figure(struct label *list, const char *before, const json_t *from,
			 const char *path, const char *after)
{
	if (value_amount(from, path) > 0)
		words_append(list,
			     label_printf("%s%s%s", before, value_label(from, path).s, after).s);
}

struct label words_device(const struct scope *scope, const json_t *item)
{
	if (isnan(value_number(item, "device")))
		return label_printf("-");
	return label_printf("virtio%s", value_label(item, "device").s);
}

struct label words_device_brief(const struct scope *scope, const json_t *item)
{
	return scope->many_devices && value_at(item, "device") ? words_device(scope, item) :
								 (struct label){ "" };
}

struct label words_queue(const struct scope *scope, const json_t *item)
{
	return label_printf("%s %s", words_device(scope, item).s, value_string(item, "queue", "-"));
}

struct label words_queue_brief(const struct scope *scope, const json_t *item)
{
	return scope->many_devices ? words_queue(scope, item) : value_label(item, "queue");
}

struct label words_scanout(const struct scope *scope, const json_t *item)
{
	if (isnan(value_number(item, "scanout")))
		return words_device(scope, item);
	return label_printf("%s scanout %s", words_device(scope, item).s,
			    value_label(item, "scanout").s);
}

struct label words_owner(const struct scope *scope, const json_t *item)
{
	const char *name = value_string(item, value_at(item, "process") ? "process" : "name", NULL);
	const char *id = value_at(item, "pid") ? "pid" : "tid";

	if (isnan(value_number(item, id)))
		return label_printf("%s", name ? name : "unknown");
	return label_printf("%s (%s%s)", name ? name : "unknown", value_label(item, id).s,
			    value_flag(item, "inferred") ? ", inferred" : "");
}

struct label words_direction(const struct scope *scope, const json_t *item)
{
	if (value_is(item, "direction", "to_host"))
		return label_printf("to host");
	return label_printf("%s", value_is(item, "direction", "from_host") ? "from host" : "-");
}

struct label words_extent(const struct scope *scope, const json_t *item)
{
	double width = value_number(item, "width"), height = value_number(item, "height");

	if (isnan(width + height))
		return label_printf("-");
	if (value_amount(item, "depth") > 1)
		return label_printf("%.0fx%.0fx%.0f", width, height, value_amount(item, "depth"));
	return label_printf("%.0fx%.0f", width, height);
}

struct label words_split(const struct scope *scope, const json_t *item)
{
	struct label split = { "" };

	words_append_figure(&split, "ring wait ", item, SPLIT_RING, "");
	words_append_figure(&split, "host ", item, SPLIT_HOST, "");
	words_append_figure(&split, "worker wait ", item, SPLIT_WORKER, "");
	words_append_figure(&split, "reply handling ", item, SPLIT_HANDLING, "");
	/* Commands overlap, so their sum can be far longer than the trace. */
	if (*split.s && value_amount(item, "answered") > 1)
		split = label_printf("%s, summed over %s commands that may overlap", split.s,
				     value_label(item, "answered").s);
	return split;
}

const struct split_part host_parts[HOST_PARTS] = {
	{ "pickup_ns", "pickup", "pickup by QEMU" },
	{ "queued_ns", "queued", "queued in QEMU" },
	{ "work_ns", "host", "work" },
	{ "fence_ns", "fence", "fence wait" },
	{ "delivery_ns", "worker", "delivery to the guest" },
};

struct label words_host_split(const struct scope *scope, const json_t *item)
{
	struct label split = { "" };

	for (size_t i = 0; i < HOST_PARTS; i++)
		words_append_figure(&split, label_printf("%s ", host_parts[i].name).s,
				    value_at(item, "host"), host_parts[i].path, "");
	return split;
}

struct label words_command(const struct scope *scope, const json_t *item)
{
	const char *process = value_string(item, "process", value_string(item, "owner.name", NULL));
	struct label text = value_label(item, "type");

	if (!isnan(value_number(item, "seqno")))
		text = label_printf("%s #%s", text.s, value_label(item, "seqno").s);
	return process ? label_printf("%s of %s", text.s, process) : text;
}

struct label words_meanwhile(const struct scope *scope, const json_t *item)
{
	const json_t *others = value_at(item, "meanwhile"), *other;
	struct label text = { "" };
	size_t i;

	value_foreach_drawn(others, i, other) {
		struct label work = words_command(scope, other);

		if (value_amount(other, "count") > 1)
			work = label_printf("%s and %.0f more like it", work.s,
					    value_amount(other, "count") - 1);
		words_append(&text, label_printf("%s%s on %s", i ? "" : "the host spent ",
						 value_label(other, "work_ns").s, work.s)
					    .s);
	}
	return text;
}

struct label words_held_up(const struct scope *scope, const json_t *item)
{
	const json_t *holder = value_at(item, "cpu_holder"), *behind = value_at(item, "behind");
	struct label cause = { "" };

	/* A wait for a CPU is named only if it was a real part of the latency. */
	if (json_is_object(holder) &&
	    value_amount(item, SPLIT_WORKER) >= value_amount(item, "latency_ns") / 20)
		cause = label_printf("%s had the CPU", words_owner(scope, holder).s);
	if (json_is_object(behind))
		words_append(&cause, label_printf("behind %s", words_command(scope, behind).s).s);
	return cause;
}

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

struct label words_percentiles(const struct scope *scope, const json_t *item)
{
	return label_printf("p50 %s, p90 %s, p99 %s, max %s", value_label(item, "p50").s,
			    value_label(item, "p90").s, value_label(item, "p99").s,
			    value_label(item, "max").s);
}

struct label words_source(const struct scope *scope)
{
	const char *path = value_string(scope->snapshot, "source.path", NULL);
	const char *kernel = value_string(scope->snapshot, "source.kernel", NULL);
	const json_t *process = value_at(scope->snapshot, "source.process");
	double from_ns = scope_moment_ns(scope, scope->snapshot, "total.start_ns");
	struct label total = value_label(scope->snapshot, "total.duration_ns");
	struct label text = label_printf(
		"%s", path ? basename(path) : value_string(scope->snapshot, "source.kind", "-"));

	if (kernel)
		words_append(&text, label_printf("Linux %s", kernel).s);
	if (scope->window)
		total = label_printf("the last %s of %s", value_label(scope->view, "duration_ns").s,
				     total.s);
	words_append(&text, total.s);
	if (from_ns > 0)
		words_append(&text,
			     label_printf("starting at %s", value_format(from_ns, UNIT_NS).s).s);
	if (json_is_object(process))
		words_append(&text, label_printf("only process %s",
						 value_string(process, "name",
							      value_label(process, "pid").s))
					    .s);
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
	double lead_ns = 0;
	size_t i;

	value_foreach_drawn(queues, i, queue)
		lead_ns += value_amount(queue, SPLIT_HOST) - value_amount(queue, SPLIT_WORKER) -
			   value_amount(queue, SPLIT_HANDLING);
	if (!side || (lead_ns > 0) == !strcmp(side, "host"))
		return (struct label){ "" };
	return label_printf(
		"The verdict blames the %s all the same. These shares cover every command of the "
		"run, from its queueing to its reply. The verdict is about the moments that went "
		"wrong, including the time in which nothing was queued.",
		side);
}

struct label words_losses(const struct scope *scope)
{
	const json_t *health = value_at(scope->snapshot, "health");
	struct label text = { "" };

	words_append_figure(&text, "lost events ", health, "lost_events", "");
	words_append_figure(&text, "gaps ", health, "gaps", "");
	words_append_figure(&text, "late events ", health, "late_events", "");
	words_append_figure(&text, "skipped events ", health, "skipped_events", "");
	words_append_figure(&text, "bad pages ", health, "bad_pages", "");
	words_append_figure(&text, "unread lines ", health, "unread_lines", "");
	words_append_figure(&text, "dropped outputs ", health, "self.dropped_outputs", "");
	words_append_figure(&text, "metatrace overruns ", health, "metatrace.overruns", "");
	if (json_is_false(value_at(scope->snapshot, "source.complete")))
		words_append(&text, "the file is damaged or cut short");
	return text;
}
