#include "analyzer/export/perfetto.h"

#include <stdio.h>
#include <stdlib.h>

#include "analyzer/export/device.h"
#include "analyzer/export/hitch.h"
#include "analyzer/rules/rule.h"
#include "shared/metatrace.h"

struct perfetto {
	const struct trackers *trackers;
	struct tracks tracks;
	struct device_tracks *devices[GPU_DEVICES_MAX]; /* as in trackers->gpu.devices */
	struct hitch_tracks hitches;
	struct slice_row findings, losses, presses;
	struct track self;
	struct slice_row points[META_IDS]; /* a counter uses only its row's track */
};

struct perfetto *perfetto_new(struct sink sink, const struct analysis *analysis)
{
	struct perfetto *perfetto = memory_zeroed(1, sizeof(*perfetto));

	perfetto->trackers = &analysis->trackers;
	perfetto->tracks.sink = sink;
	hitch_tracks_init(&perfetto->hitches);
	track_init(&perfetto->findings.track, NULL, 0, "Findings");
	track_init(&perfetto->losses.track, NULL, 0, "Lost events");
	track_init(&perfetto->presses.track, NULL, 0, "Presses");
	track_init(&perfetto->self, NULL, 0, "vgpumon");
	for (int id = 0; id < META_IDS; id++)
		track_init(&perfetto->points[id].track, &perfetto->self,
			   metatrace_points[id].counter ? COUNTS_THINGS : 0, "vgpumon %s",
			   metatrace_points[id].name);
	return perfetto;
}

void perfetto_finish(struct perfetto *perfetto)
{
	for (unsigned int i = 0; i < GPU_DEVICES_MAX; i++)
		device_tracks_free(perfetto->devices[i]);
	for (int id = 0; id < META_IDS; id++)
		slice_row_exit(&perfetto->points[id]);
	hitch_tracks_release(&perfetto->hitches, &perfetto->tracks, UNKNOWN);
	hitch_tracks_exit(&perfetto->hitches);
	slice_row_exit(&perfetto->findings);
	slice_row_exit(&perfetto->losses);
	slice_row_exit(&perfetto->presses);
	tracks_exit(&perfetto->tracks);
	free(perfetto);
}

void perfetto_loss(struct perfetto *perfetto, const struct event *event)
{
	uint64_t length_ns = excess(event->span.until_ns, event->time_ns);
	struct tracks *tracks = &perfetto->tracks;

	/* A slice that long would squeeze the rest of the trace out of sight. */
	if (event->span.until_ns >= TIME_MAX_NS) {
		tracks_add_text(tracks, "until", "the end of the trace");
		length_ns = 0;
	}
	if (event->kind == EVENT_LOSS) {
		tracks_add_count(tracks, "cpu", event->cpu);
		tracks_add_count(tracks, "events", event->span.lost ? event->span.lost : UNKNOWN);
	} else {
		tracks_add_text(tracks, "reason", event->span.reason);
	}
	tracks_slice(tracks, &perfetto->losses, event->kind == EVENT_LOSS ? "overrun" : "gap",
		     event->time_ns, length_ns ? length_ns : UNKNOWN);
}

/* Every command comes from a device that the tracker has. */
static struct device_tracks *device_of(struct perfetto *perfetto, const struct command *command)
{
	const struct trackers *trackers = perfetto->trackers;
	unsigned int i = gpu_device_index(&trackers->gpu, command->device);

	if (!perfetto->devices[i])
		perfetto->devices[i] =
			device_tracks_new(&perfetto->tracks, &trackers->timeline, command->device);
	return perfetto->devices[i];
}

void perfetto_update(struct perfetto *perfetto, const struct gpu_update *update)
{
	device_tracks_update(device_of(perfetto, &update->command), update);
	hitch_tracks_release(&perfetto->hitches, &perfetto->tracks,
			     perfetto->trackers->timeline.now_ns);
}

void perfetto_command(struct perfetto *perfetto, const struct command *command)
{
	device_tracks_command(device_of(perfetto, command), command);
}

void perfetto_hitch(struct perfetto *perfetto, const struct hitch *hitch)
{
	hitch_tracks_add(&perfetto->hitches, &perfetto->tracks, hitch);
}

void perfetto_press(struct perfetto *perfetto, uint64_t time_ns, uint64_t lag_ns)
{
	tracks_slice(&perfetto->tracks, &perfetto->presses,
		     lag_ns == UNKNOWN ? "unanswered press" : "press", time_ns, lag_ns);
}

void perfetto_finding(struct perfetto *perfetto, const struct finding *finding)
{
	const struct occurrence *occurrence = &finding->latest.occurrence;
	struct tracks *tracks = &perfetto->tracks;
	char name[64];

	snprintf(name, sizeof(name), "%s%s", rule_table[finding->key.rule]->name,
		 finding->active ? "" : " ended");
	tracks_add_text(tracks, "severity", severity_name(finding->severity));
	tracks_add_text(tracks, "side", side_name(occurrence->side));
	tracks_add_text(tracks, "message", finding->latest.message);
	tracks_add_text(tracks, "detail", finding->latest.detail);
	tracks_add_count(tracks, "since_ns", occurrence->since_ns ? occurrence->since_ns : UNKNOWN);
	for (size_t i = 0; i < EVIDENCE_MAX && occurrence->evidence[i].name; i++)
		tracks_add_real(tracks, occurrence->evidence[i].name,
				occurrence->evidence[i].value);
	tracks_slice(tracks, &perfetto->findings, name, perfetto->trackers->timeline.now_ns,
		     UNKNOWN);
}

/* Spans arrive as they end, inner ones first, so each stage has a row of its own. */
static void write_record(struct perfetto *perfetto, const struct metatrace_record *record,
			 int64_t offset_ns)
{
	const struct metatrace_point *point = &metatrace_points[record->id];
	uint64_t time_ns = record->time_ns + (uint64_t)offset_ns;
	struct slice_row *row = &perfetto->points[record->id];

	if (point->counter) {
		tracks_count(&perfetto->tracks, &row->track, time_ns, record->value);
		return;
	}
	tracks_add_count(&perfetto->tracks, "tid", (uint32_t)record->tid);
	tracks_slice(&perfetto->tracks, row, point->name, time_ns, record->value);
}

void perfetto_metatrace(struct perfetto *perfetto, int64_t offset_ns)
{
	struct metatrace_record records[64];
	size_t count;

	while ((count = metatrace_take(records, ARRAY_SIZE(records))))
		for (size_t i = 0; i < count; i++)
			write_record(perfetto, &records[i], offset_ns);
}
