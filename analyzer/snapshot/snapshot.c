#include "analyzer/snapshot/snapshot.h"

#include "analyzer/snapshot/file.h"
#include "analyzer/snapshot/parts/host.h"
#include "analyzer/snapshot/parts/parts.h"
#include "analyzer/stacks/words.h"
#include "shared/metatrace.h"

static json_t *view_value(const struct analysis *analysis, struct snapshot_detail detail,
			  enum snapshot_part part, uint64_t first_slot,
			  const struct snapshot_source *source)
{
	const struct timeline *timeline = &analysis->trackers.timeline;
	uint64_t start_ns = timeline->from_ns + first_slot * timeline->slot_ns;
	struct view view = { &analysis->trackers,
			     detail,
			     first_slot,
			     start_ns,
			     excess(timeline->now_ns, start_ns),
			     part == PART_TOTAL ? source->unread : NULL,
			     source->failure,
			     NULL };
	json_t *value = json_object();

	put(value, "start_ns", make_count(view.start_ns));
	put(value, "duration_ns", make_count(view.duration_ns));
	put(value, "verdict", part_verdict(&view, &analysis->rules));
	if (!(detail.parts & part))
		return value;
	put_streams(value, &view, &analysis->hitches);
	put(value, "input", part_input(&view, &analysis->hitches));
	if (!(detail.parts & PART_QUEUES))
		return value;
	put(value, "queues", part_queues(&view));
	put(value, "slowest", part_ranking(&view, &analysis->trackers.gpu.slowest));
	put(value, "pending", part_pending(&view));
	put(value, "transfers", part_transfers(&view));
	put(value, "creations", part_creations(&view));
	put(value, "sched", part_sched(&view));
	return value;
}

static void note_limits(json_t *notes, const struct trackers *trackers)
{
	const struct gpu *gpu = &trackers->gpu;
	const struct device *device = NULL;
	bool inferred = false;

	while ((device = gpu_next_device(gpu, device)))
		inferred |= device->queues[GPU_CONTROL].pairing.mode == PAIRING_INFERRED;
	if (inferred)
		json_array_append_new(
			notes, json_string("This kernel's events have no seqno (it came in Linux "
					   "6.3): unfenced commands are paired by order, and free "
					   "descriptors and cursor replies are unknown."));
	if (gpu->device_count && !gpu->probed)
		json_array_append_new(
			notes,
			json_sprintf(
				"Sizes, resources, context names, waits for ring space and the "
				"owners of flips are unknown without the cmd_body probe: %s.",
				gpu->unprobed_reason[0] ? text_name(gpu->unprobed_reason).s :
							  "no record of it was read"));
	if (!trackers->sched.traced)
		json_array_append_new(
			notes,
			json_string("Without scheduler events, CPU figures are unknown, and the "
				    "reply worker's wait for a CPU counts as the host's time."));
	else if (!(trackers->timeline.recorded & NEED_WAKEUPS))
		json_array_append_new(
			notes,
			json_string(
				"Without sched_waking, waits for a CPU after a sleep are unknown, "
				"and the reply worker's counts as the host's time."));
}

static json_t *source_value(const struct analysis *analysis, const struct snapshot_source *source)
{
	const struct trackers *trackers = &analysis->trackers;
	const struct timeline *timeline = &trackers->timeline;
	const struct focus *focus = &trackers->tasks.focus;
	json_t *value = json_object(), *notes = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(source->notes); i++)
		if (source->notes[i] && *source->notes[i])
			json_array_append_new(notes, make_text(source->notes[i]));
	note_limits(notes, trackers);
	part_note_devices(notes, &trackers->gpu);
	if (stacks_absence(&analysis->stacks).s[0])
		json_array_append_new(notes, json_string(stacks_absence(&analysis->stacks).s));
	put(value, "kind", json_string(source->live ? "live" : "file"));
	put(value, "kernel", make_text(source->kernel));
	put(value, "path", make_text(source->path));
	put(value, "start_ns", make_count(timeline->start_ns));
	put(value, "end_ns", make_count(timeline->now_ns));
	put(value, "wall_start_ns",
	    make_count(timeline->wall_start_ns ? timeline->wall_start_ns : UNKNOWN));
	put(value, "sched", json_boolean(trackers->sched.traced));
	put(value, "probe", json_boolean(trackers->gpu.probed));
	put(value, "stacks", json_boolean(analysis->stacks.sampling.installed));
	put(value, "complete", json_boolean(source->complete));
	put(value, "process",
	    focus_is_set(focus) ? json_pack("{so so}", "pid", make_id(focus->pid), "name",
					    make_text(focus->name)) :
				  json_null());
	put(value, "notes", notes);
	return value;
}

static json_t *metatrace_value(void)
{
	struct metatrace_total totals[META_IDS];
	uint64_t overruns;
	json_t *stages;

	if (!metatrace_enabled)
		return json_null();
	overruns = metatrace_summary(totals);
	stages = json_array();
	for (int id = 0; id < META_IDS; id++) {
		const struct metatrace_point *point = &metatrace_points[id];

		if (metatrace_on(id))
			json_array_append_new(stages, json_pack("{si ss ss sb so so so}", "id", id,
								"name", point->name, "tag",
								metatrace_tag_name(point->tag),
								"counter", point->counter, "count",
								make_count(totals[id].count), "sum",
								make_count(totals[id].sum), "max",
								make_count(totals[id].max)));
	}
	return json_pack("{so so}", "overruns", make_count(overruns), "stages", stages);
}

#define PUT_ANOMALY(name) put(counters, #name, make_count(trackers->anomalies.name));

static json_t *health_value(const struct analysis *analysis, const struct snapshot_source *source)
{
	const struct trackers *trackers = &analysis->trackers;
	json_t *value = json_object(), *counters = json_object();

	ANOMALIES(PUT_ANOMALY)
	put(counters, "stacks_evicted", make_count(analysis->stacks.evicted));
	put(value, "events", make_count(trackers->timeline.events));
	put(value, "lost_events", make_count(timeline_lost_events(&trackers->timeline)));
	put(value, "gaps", make_count(trackers->timeline.gaps));
	put(value, "late_events", make_count(source->late_events));
	put(value, "skipped_events", make_count(source->skipped_events));
	put(value, "pages", make_count(source->pages));
	put(value, "bad_pages", make_count(source->bad_pages));
	put(value, "unread_lines", make_count(source->unread_lines));
	put(value, "counters", counters);
	put(value, "evicted_findings", part_finding_counts(analysis->rules.evicted));
	put(value, "self", source->self ? source->self : json_null());
	put(value, "metatrace", metatrace_value());
	return value;
}

json_t *snapshot_build(const struct analysis *analysis, const struct snapshot_source *source,
		       struct snapshot_detail detail)
{
	uint64_t begin_ns = metatrace_begin(META_SNAPSHOT);
	const struct trackers *trackers = &analysis->trackers;
	uint64_t window_slot = excess(trackers->timeline.slot + 1, ROLLING_SLOTS);
	json_t *snapshot = json_pack("{ss si ss}", "format", SNAPSHOT_FORMAT, "version",
				     SNAPSHOT_VERSION, "generator", "vgpumon " VGPUMON_VERSION);

	put(snapshot, "source", source_value(analysis, source));
	snapshot_put_host_trace(snapshot, trackers);
	put(snapshot, "health", health_value(analysis, source));
	put(snapshot, "devices", part_devices(&trackers->gpu));
	put(snapshot, "findings", part_findings(&analysis->rules));
	put(snapshot, "finding_totals", part_finding_counts(analysis->rules.totals));
	put(snapshot, "presses", part_presses(&analysis->hitches));
	put(snapshot, "hitches", part_hitches(&analysis->hitches, detail.parts));
	put(snapshot, "total", view_value(analysis, detail, PART_TOTAL, ROLLING_ALL, source));
	put(snapshot, "window", view_value(analysis, detail, PART_WINDOW, window_slot, source));
	if (detail.parts & PART_OBJECTS)
		put(snapshot, "objects", part_objects(trackers));
	put(snapshot, "history", part_history(&analysis->hitches, detail.parts));
	metatrace_end(META_SNAPSHOT, begin_ns);
	return snapshot;
}
