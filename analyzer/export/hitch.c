#include "analyzer/export/hitch.h"

#include <stdio.h>
#include <stdlib.h>

#include "analyzer/export/stacks.h"
#include "analyzer/hitches/words.h"
#include "analyzer/rules/findings.h"
#include "shared/text.h"

/* Stacks usually come within two seconds, but a guest that is short of CPU has taken 40. */
#define STACKS_LATE_NS (60 * NS_PER_S)
#define HELD_MAX 256

struct held_hitch {
	struct hitch hitch;
	struct held_hitch *prev, *next;
};

void hitch_tracks_init(struct hitch_tracks *rows)
{
	track_init(&rows->group, NULL, 0, "Frozen frames");
	track_init(&rows->hitches.track, &rows->group, 0, "Hitches");
	track_init(&rows->steps.track, &rows->group, 0, "Hitch paths");
	track_init(&rows->stacks.track, &rows->group, 0, "Hitch stacks");
}

void hitch_tracks_exit(struct hitch_tracks *rows)
{
	slice_row_exit(&rows->hitches);
	slice_row_exit(&rows->steps);
	slice_row_exit(&rows->stacks);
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

static void write_hitch(struct hitch_tracks *rows, struct tracks *tracks, const struct hitch *hitch)
{
	char name[32];

	snprintf(name, sizeof(name), "%s: %s", hitch->presses ? "input lag" : "hitch",
		 cause_name(hitch->cause));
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
	stack_tracks_add(&rows->stacks, tracks, hitch);
}

void hitch_tracks_release(struct hitch_tracks *rows, struct tracks *tracks, uint64_t now_ns)
{
	struct held_hitch *held, *next;

	DL_FOREACH_SAFE(rows->held, held, next) {
		if (now_ns < hitch_end_ns(&held->hitch) + STACKS_LATE_NS &&
		    rows->held_count <= HELD_MAX)
			break;
		write_hitch(rows, tracks, &held->hitch);
		DL_DELETE(rows->held, held);
		rows->held_count--;
		free(held);
	}
}

void hitch_tracks_add(struct hitch_tracks *rows, struct tracks *tracks, const struct hitch *hitch)
{
	struct held_hitch *held = memory_zeroed(1, sizeof(*held));

	held->hitch = *hitch;
	DL_APPEND(rows->held, held);
	rows->held_count++;
	hitch_tracks_release(rows, tracks, hitch_end_ns(hitch));
}
