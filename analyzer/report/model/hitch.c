#include "analyzer/report/model/hitch.h"

const struct activity_names activities[ACTIVITY_COUNT] = {
	[ACTIVITY_CPU] = { "cpu", "running", "computing" },
	[ACTIVITY_CPU_WAIT] = { "cpu-wait", "runnable", "waiting for a CPU" },
	[ACTIVITY_THROTTLED] = { "throttled", "throttled", "held back, as by a CPU quota" },
	[ACTIVITY_IO] = { "io", "io", "waiting for storage" },
	[ACTIVITY_MEMORY] = { "memory", "memory", "waiting for memory" },
	[ACTIVITY_STOPPED] = { "stopped", "stopped", "stopped" },
	[ACTIVITY_HOST] = { "host", "host", "waiting for the host" },
	[ACTIVITY_VM_PAUSE] = { "vm-pause", "vm-pause", "VM paused" },
	[ACTIVITY_BLOCKED] = { "blocked", "blocked", "blocked" },
	[ACTIVITY_SLEEPING] = { "sleeping", "sleeping", "waiting by choice" },
	[ACTIVITY_UNKNOWN] = { "unknown", "unknown", "unknown" },
};

enum activity activity_of(const json_t *item)
{
	for (enum activity i = 0; i < ACTIVITY_COUNT; i++)
		if (value_is(item, "cause", activities[i].cause) ||
		    value_is(item, "state", activities[i].state))
			return i;
	return ACTIVITY_UNKNOWN;
}

const json_t *hitch_gap(const json_t *hitch, const json_t *stream)
{
	const json_t *gaps = value_at(hitch, "gaps"), *gap, *longest = NULL;
	size_t i;

	value_foreach_drawn(gaps, i, gap)
		if (json_equal(value_at(gap, "stream"), value_at(stream, "id")) &&
		    value_amount(gap, "duration_ns") >= value_amount(longest, "duration_ns"))
			longest = gap;
	return longest;
}

const json_t *stream_worst_frame(const struct scope *scope, const json_t *stream)
{
	const json_t *worst = value_at(stream, "frame_ns.max"), *hitch;
	size_t i;

	hitch_foreach(scope, i, hitch)
		if (value_amount(hitch_gap(hitch, stream), "duration_ns") > value_amount(worst, ""))
			worst = value_at(hitch_gap(hitch, stream), "duration_ns");
	return worst;
}

const json_t *stream_slowest_frame(const struct scope *scope, const json_t *stream)
{
	const json_t *slowest = value_at(stream, "slowest"), *hitch;
	size_t i;

	hitch_foreach(scope, i, hitch)
		if (value_number(hitch_gap(hitch, stream), "duration_ns") >=
		    fmin(value_number(slowest, "duration_ns"),
			 value_number(stream, "frame_ns.max")))
			return NULL;
	return json_is_object(slowest) ? slowest : NULL;
}

static bool is_host(enum activity activity)
{
	return activity == ACTIVITY_HOST || activity == ACTIVITY_VM_PAUSE;
}

static bool same_lane(const json_t *step, const json_t *other)
{
	bool host = is_host(activity_of(step));

	return host == is_host(activity_of(other)) &&
	       (host || value_amount(step, "tid") == value_amount(other, "tid"));
}

static void assign_lane(struct hitch_path *path, struct path_step *step)
{
	while (step->lane < path->lane_count &&
	       !same_lane(step->item, path->lanes[step->lane].first_step))
		step->lane++;
	if (step->lane == path->lane_count)
		path->lanes[path->lane_count++].first_step = step->item;
}

static void sum_lanes(struct hitch_path *path)
{
	double sums_ns[PATH_MAX_STEPS][ACTIVITY_COUNT] = { 0 };

	for (unsigned int i = 0; i < path->step_count; i++) {
		const struct path_step *step = &path->steps[i];
		struct path_lane *lane = &path->lanes[step->lane];
		double sum_ns = sums_ns[step->lane][step->activity] += step->duration_ns;

		if (sum_ns >= lane->main_ns) {
			lane->main = step->activity;
			lane->main_ns = sum_ns;
		}
	}
}

void hitch_path_read(struct hitch_path *path, const json_t *hitch)
{
	const json_t *items = value_at(hitch, "path");
	double start_ns = fmin(value_amount(hitch, "start_ns"),
			       value_number(json_array_get(items, 0), "start_ns"));

	*path = (struct hitch_path){
		.step_count = (unsigned int)MIN(json_array_size(items), PATH_MAX_STEPS),
		.span_ns = fmax(value_amount(hitch, "start_ns") +
					value_amount(hitch, "duration_ns") - start_ns,
				1),
	};
	for (unsigned int i = 0; i < path->step_count; i++) {
		struct path_step *step = &path->steps[i];

		step->item = json_array_get(items, i);
		step->activity = activity_of(step->item);
		step->offset_ns = fmax(value_amount(step->item, "start_ns") - start_ns, 0);
		step->duration_ns = value_amount(step->item, "duration_ns");
		path->span_ns = fmax(path->span_ns, step->offset_ns + step->duration_ns);
	}
	for (int host = 0; host <= 1; host++)
		for (unsigned int i = 0; i < path->step_count; i++)
			if (is_host(path->steps[i].activity) == host)
				assign_lane(path, &path->steps[i]);
	sum_lanes(path);
}

struct label words_stream(const struct scope *scope, const json_t *item)
{
	if (value_is(item, "kind", "process"))
		return words_owner(scope, item);
	if (!scope->many_devices && value_amount(item, "scanout") == 0)
		return label_printf("display");
	return label_printf("display %s", words_scanout(scope, item).s);
}

struct label words_stream_summary(const struct scope *scope, const json_t *item)
{
	struct label text = { "" };

	if (!value_is(item, "kind", "process") && value_string(item, "process", NULL))
		text = label_printf("drawn by %s", words_owner(scope, item).s);
	words_append_figure(&text, "refreshes at ", item, "refresh_hz", " Hz");
	if (value_flag(item, "software_rendering"))
		words_append(&text, "renders in software");
	if (value_amount(item, "rate") > 0)
		words_append(&text,
			     label_printf("%s frames/s",
					  value_format(value_amount(item, "rate"), UNIT_COUNT).s)
				     .s);
	words_append_figure(&text, "typical frame ", item, "frame_ns.p50", "");
	words_append_figure(&text, "", item, "late", " late");
	words_append_figure(&text, "", item, "hitches",
			    value_amount(item, "hitches") == 1 ? " hitch" : " hitches");
	words_append_figure(&text, "frozen for ", item, "frozen_ns", "");
	return text;
}

const json_t *stream_longest_still(const json_t *stream)
{
	return json_array_get(value_at(stream, "stills"), 0);
}

struct label words_still(const struct scope *scope, const json_t *item)
{
	struct label text;

	if (!item)
		return (struct label){ "" };
	text = label_printf("still for %s at %s", value_label(item, "duration_ns").s,
			    words_moment(scope, value_at(item, "start_ns")).s);
	words_append(&text, value_string(item, "reason", value_string(item, "kind", "")));
	return text;
}

struct label words_stream_still(const struct scope *scope, const json_t *item)
{
	return words_still(scope, stream_longest_still(item));
}

struct label words_input(const struct scope *scope)
{
	const json_t *input = value_at(scope->view, "input");
	double presses = value_amount(input, "presses");
	struct label text = { "" };

	words_append_figure(&text, "", input, "presses", presses == 1 ? " press" : " presses");
	if (value_amount(input, "answered") < presses)
		words_append(&text,
			     label_printf("%s answered", value_label(input, "answered").s).s);
	words_append_figure(&text, "typical lag ", input, "lag_ns.p50", "");
	words_append_figure(&text, "worst ", input, "lag_ns.max", "");
	words_append_figure(&text, "", input, "late", " late");
	return text;
}

struct label words_activity(const struct scope *scope, const json_t *item)
{
	return label_printf("%s", activities[activity_of(item)].words);
}

struct label words_hitch_stream(const struct scope *scope, const json_t *item)
{
	const json_t *streams = value_at(scope->view, "streams"), *stream;
	size_t i;

	if (value_is(item, "stream", "input"))
		return json_is_object(value_at(item, "process")) ?
			       label_printf("input to %s",
					    words_owner(scope, value_at(item, "process")).s) :
			       label_printf("input");
	value_foreach_drawn(streams, i, stream)
		if (json_equal(value_at(stream, "id"),
			       json_array_get(value_at(item, "streams"), 0)))
			return words_stream(scope, stream);
	if (value_is(item, "stream", "display"))
		return label_printf("display");
	return words_owner(scope, value_at(item, "process"));
}

struct label words_hitch_title(const struct scope *scope, const json_t *item)
{
	return label_printf("%s: %s at %s%s", words_hitch_stream(scope, item).s,
			    value_label(item, "duration_ns").s,
			    words_moment(scope, value_at(item, "start_ns")).s,
			    json_is_false(value_at(item, "ended")) ? ", and still frozen" : "");
}

static struct label words_thread(const json_t *thread)
{
	if (isnan(value_number(thread, "tid")))
		return label_printf("%s", value_string(thread, "name", "unknown"));
	return label_printf("%s (%s)", value_string(thread, "name", "unknown"),
			    value_label(thread, "tid").s);
}

struct label words_culprit(const struct scope *scope, const json_t *item)
{
	if (json_is_object(value_at(item, "task")))
		return words_thread(value_at(item, "task"));
	return label_printf("%s", value_is(item, "blame", "host") ? "the host" : "-");
}

struct label words_lane(const struct scope *scope, const json_t *item)
{
	return is_host(activity_of(item)) ? label_printf("host") : words_thread(item);
}

struct label words_step(const struct scope *scope, const json_t *item)
{
	if (json_is_object(value_at(item, "holder")))
		return label_printf("waiting for a %s held by %s",
				    activity_of(item) == ACTIVITY_BLOCKED ? "lock" : "CPU",
				    words_thread(value_at(item, "holder")).s);
	/* A step that has a thread is named for that, and not for a command. */
	if (activity_of(item) == ACTIVITY_HOST && isnan(value_number(item, "tid")))
		return label_printf("holding %s", value_string(item, "name", "a command"));
	return words_activity(scope, item);
}

static struct label field_reason(const struct scope *scope, const json_t *hitch)
{
	return label_printf("%s", value_string(hitch, "reason", ""));
}

static struct label field_function(const struct scope *scope, const json_t *hitch)
{
	return label_printf("%s", value_string(hitch, "function", ""));
}

static struct label field_also_froze(const struct scope *scope, const json_t *hitch)
{
	const json_t *streams = value_at(scope->view, "streams"), *stream;
	const json_t *own = json_array_get(value_at(hitch, "streams"), 0);
	struct label text = { "" };
	size_t i;

	value_foreach_drawn(streams, i, stream)
		if (hitch_gap(hitch, stream) && !json_equal(value_at(stream, "id"), own))
			words_append(
				&text,
				label_printf("%s for %s", words_stream(scope, stream).s,
					     value_label(hitch_gap(hitch, stream), "duration_ns").s)
					.s);
	return text;
}

static struct label field_command(const struct scope *scope, const json_t *hitch)
{
	const json_t *command = value_at(hitch, "command");
	struct label text = { "" };

	if (!json_is_object(command))
		return text;
	text = words_command(scope, command);
	words_append_figure(&text, "answered after ", command, "latency_ns", "");
	words_append(&text, words_held_up(scope, command).s);
	return text;
}

static struct label field_host_split(const struct scope *scope, const json_t *hitch)
{
	return words_host_split(scope, value_at(hitch, "command"));
}

static struct label field_meanwhile(const struct scope *scope, const json_t *hitch)
{
	return words_meanwhile(scope, value_at(hitch, "command"));
}

static struct label field_advice(const struct scope *scope, const json_t *hitch)
{
	return label_printf("%s", value_string(hitch, "advice", ""));
}

const struct hitch_field hitch_fields[] = {
	{ "Also froze", field_also_froze },
	{ "Why unknown", field_reason },
	{ "Blocked in", field_function },
	{ "Waited for", field_command },
	{ "In the host", field_host_split },
	{ "Meanwhile", field_meanwhile },
	{ "Try", field_advice },
	{ NULL, NULL },
};
