#include "analyzer/report/model/words.h"

#include <string.h>

/* A label that has been cut is short of its size by less than this. */
#define LABEL_CUT_SLACK 6

struct scope scope_of(const json_t *snapshot, bool window)
{
	struct scope scope = { snapshot, value_at(snapshot, window ? "window" : "total"), window,
			       false };
	const json_t *queues = value_at(scope.view, "queues"), *queue;
	size_t i;

	json_array_foreach(queues, i, queue)
		scope.many_devices |= value_amount(queue, "device") !=
				      value_amount(json_array_get(queues, 0), "device");
	if (!queues)
		scope.many_devices = value_length(snapshot, "devices") > 1;
	return scope;
}

double scope_moment_ns(const struct scope *scope, const json_t *from, const char *path)
{
	double ns = value_number(from, path) - value_amount(scope->snapshot, "source.start_ns");

	return ns < 0 ? 0 : ns;
}

void words_append(struct label *list, const char *text)
{
	/* A saved file may have any number of items, and cutting a full list again is slow. */
	if (strlen(list->s) < sizeof(list->s) - LABEL_CUT_SLACK)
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
	return scope->many_devices ? words_device(scope, item) : (struct label){ "" };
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

const struct fencing fencings[2] = { { "unfenced", "unfenced_ns" }, { "fenced", "fenced_ns" } };

struct label words_fencing(const json_t *queue, size_t fencing)
{
	return label_printf("%s, %s", words_queue(NULL, queue).s, fencings[fencing].name);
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
			     label_printf("starting at %s", value_format_moment(from_ns).s).s);
	if (json_is_object(process))
		words_append(&text, label_printf("only process %s",
						 value_string(process, "name",
							      value_label(process, "pid").s))
					    .s);
	return text;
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
