#include "analyzer/export/hitch.h"

#include <stdio.h>

#include "analyzer/hitches/words.h"
#include "analyzer/rules/findings.h"
#include "shared/text.h"

void hitch_tracks_init(struct hitch_tracks *rows)
{
	track_init(&rows->group, NULL, 0, "Frozen frames");
	track_init(&rows->hitches.track, &rows->group, 0, "Hitches");
	track_init(&rows->steps.track, &rows->group, 0, "Hitch paths");
}

void hitch_tracks_exit(struct hitch_tracks *rows)
{
	slice_row_exit(&rows->hitches);
	slice_row_exit(&rows->steps);
}

static void write_step(struct hitch_tracks *rows, struct tracks *tracks, const struct hitch *hitch,
		       const struct hitch_step *step)
{
	struct text who =
		step->type ? gpu_command_name(step->type) : text_name(step->actor.thread.name);
	const char *state = step_kinds[step->state].name;
	char name[sizeof(who.s) + 16];

	snprintf(name, sizeof(name), "%s%s%s", who.s, *who.s ? ": " : "", state);
	tracks_add_count(tracks, "hitch", hitch->serial);
	tracks_add_text(tracks, "state", state);
	tracks_add_who(tracks, "thread", "tid", &step->actor.thread);
	tracks_add_who(tracks, "holder", "holder_tid", &step->holder.thread);
	tracks_slice(tracks, &rows->steps, name, step->start_ns, step->duration_ns);
}

void hitch_tracks_add(struct hitch_tracks *rows, struct tracks *tracks, const struct hitch *hitch)
{
	char name[32];

	snprintf(name, sizeof(name), "hitch: %s", cause_name(hitch->cause));
	tracks_add_count(tracks, "hitch", hitch->serial);
	tracks_add_text(tracks, "cause", cause_name(hitch->cause));
	tracks_add_text(tracks, "blame", side_name(hitch_side(hitch)));
	tracks_add_text(tracks, "message", hitch_sentence(hitch, "froze").s);
	tracks_add_who(tracks, "process", "pid", &hitch->own.process);
	tracks_add_who(tracks, "culprit", "culprit_tid", &hitch->culprit.thread);
	tracks_add_text(tracks, "until", hitch->ended ? NULL : "the end of the trace");
	tracks_slice(tracks, &rows->hitches, name, hitch->start_ns, hitch->duration_ns);
	for (unsigned int i = 0; i < hitch->step_count; i++)
		write_step(rows, tracks, hitch, &hitch->path[i]);
}
