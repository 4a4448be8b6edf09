#include "analyzer/hitches/suspects.h"

#include <stdlib.h>
#include <utlist.h>

#include "analyzer/hitches/slow.h"
#include "shared/memory.h"

#define SUSPECTS_MAX 32
/* A stream that has had no frame for this long has not resumed. */
#define WATCH_NS (2 * NS_PER_S)
/* A gap that the trace cannot explain is more likely idleness than a hitch beyond this. */
#define UNEXPLAINED_MAX_NS (2 * NS_PER_S)
/* A program that is this young may be opening its first window. */
#define OPENING_NS NS_PER_S

struct suspect {
	struct hitch hitch;
	int32_t client; /* the other process that the cause was reached through; or 0 */
	struct client_set before; /* who the frames before it came through */
	unsigned int frames, on_time; /* since the gap */
	bool repeated; /* another followed at once, so the program was still trying to draw */
	struct suspect *prev, *next;
};

/* Has a program that was born just before @since_ns been talking to the compositor @pid? */
static bool has_new_client(const struct tasks *tasks, int32_t pid, uint64_t since_ns)
{
	/* From the youngest back. */
	for (const struct task *task = tasks->living ? tasks->living->prev : NULL;
	     task && task != tasks->living &&
	     (!task->born_ns || task->born_ns + OPENING_NS > since_ns);
	     task = task->prev)
		if (task->born_ns && task->born_ns <= since_ns && task->tid == task->pid &&
		    task->pid != pid && actor_of(tasks, task->wakee).process.id == pid)
			return true;
	return false;
}

/*
 * A compositor serves whoever comes. If its frames came through other clients after the gap than
 * before it, then one animation has ended and something unrelated has begun.
 */
static bool has_same_clients(const struct hitches *hitches, const struct frame_stream *stream,
			     const struct suspect *suspect)
{
	struct client_set after = gap_clients(hitches, stream, suspect->frames);
	bool was_client = client_set_has(&suspect->before, suspect->client);
	bool some_stayed = false;
	/* The frames of an opening window's animation do not come through its client. */
	bool one_is_new = has_new_client(&hitches->trackers->tasks, stream->own.process.id,
					 suspect->hitch.start_ns);

	for (unsigned int i = 0; i < after.count; i++) {
		const struct task *task =
			tasks_find(&hitches->trackers->tasks, after.members[i].pid);

		if (!suspect->client && task && task->born_ns &&
		    task->born_ns + OPENING_NS > suspect->hitch.start_ns)
			one_is_new = true;
		else
			some_stayed |= client_set_has(&suspect->before, after.members[i].pid);
	}
	/* Blame the compositor, unless a client has just started and no earlier one is drawing. */
	if (!suspect->client)
		return some_stayed || !one_is_new;
	return (some_stayed || !suspect->before.count) &&
	       was_client == client_set_has(&after, suspect->client);
}

static void decide(struct hitches *hitches, struct suspect *suspect, bool trace_ends)
{
	struct frame_stream *stream = streams_find(&hitches->streams, suspect->hitch.streams[0].id);
	bool cut_short = stream && trace_ends && suspect->on_time == suspect->frames &&
			 gap_so_far(hitches, stream).duration_ns < gap_hitch_ns(hitches, stream);

	/* Gaps that turn out to be the start of a low frame rate are frames like the rest. */
	if (stream && suspect->repeated && slow_is_lasting(stream))
		stream_count_time(stream, &hitches->trackers->timeline,
				  hitch_end_ns(&suspect->hitch), suspect->hitch.duration_ns);
	else if (stream && (suspect->on_time >= RESUMED_FRAMES || suspect->repeated || cut_short) &&
		 (!stream_is_display(stream) || has_same_clients(hitches, stream, suspect)))
		gap_offer(hitches, &suspect->hitch);
	DL_DELETE(hitches->suspects, suspect);
	free(suspect);
}

void suspects_decide(struct hitches *hitches, bool all)
{
	struct suspect *suspect, *next;

	DL_FOREACH_SAFE(hitches->suspects, suspect, next) {
		const struct frame_stream *stream =
			streams_find(&hitches->streams, suspect->hitch.streams[0].id);

		if (all || !stream ||
		    hitches->trackers->timeline.now_ns - stream_frame(stream, 0)->time_ns >
			    WATCH_NS)
			decide(hitches, suspect, all);
	}
}

void suspects_watch(struct hitches *hitches, const struct frame_stream *stream,
		    uint64_t interval_ns, bool is_hitch)
{
	struct suspect *suspect, *next;

	DL_FOREACH_SAFE(hitches->suspects, suspect, next) {
		if (suspect->hitch.streams[0].id != stream->id ||
		    suspect->hitch.start_ns == stream_frame(stream, 1)->time_ns)
			continue;
		if (is_hitch && suspect->hitch.state != STEP_UNKNOWN &&
		    (!suspect->client || client_set_has(&suspect->before, suspect->client))) {
			suspect->repeated = true;
			continue;
		}
		suspect->on_time += interval_ns < gap_threshold_ns(hitches, suspect->hitch.pace_ns);
		if (++suspect->frames == WATCHED_FRAMES || interval_ns == UNKNOWN)
			decide(hitches, suspect, false);
	}
}

bool suspects_add(struct hitches *hitches, struct frame_stream *stream, const struct hitch *hitch,
		  int32_t client, bool client_is_guess)
{
	struct client_set before = gap_clients(hitches, stream, WATCHED_FRAMES);
	bool voluntary = hitch->cause == CAUSE_CPU || hitch->cause == CAUSE_IO;
	struct suspect *suspect;
	unsigned int count;

	if (!client && !voluntary && hitch->state != STEP_UNKNOWN) {
		gap_offer(hitches, hitch);
		return true;
	}
	if (client && !client_set_has(&before, client) && client_is_guess)
		return false;
	if (client && gap_program_is_starting(hitches, client, hitch->start_ns) &&
	    (!client_set_has(&before, client) || streams_of_process(&hitches->streams, client)))
		return false;
	if (hitch->state == STEP_UNKNOWN && hitch->duration_ns > UNEXPLAINED_MAX_NS)
		return false;
	DL_COUNT(hitches->suspects, suspect, count);
	if (count == SUSPECTS_MAX) {
		hitches->trackers->anomalies.hitches_undecided++;
		return false;
	}
	suspect = memory_zeroed(1, sizeof(*suspect));
	*suspect = (struct suspect){ .hitch = *hitch, .client = client, .before = before };
	DL_APPEND(hitches->suspects, suspect);
	return true;
}

uint64_t suspects_earliest_ns(const struct hitches *hitches)
{
	const struct suspect *suspect;
	uint64_t earliest_ns = UNKNOWN;

	DL_FOREACH(hitches->suspects, suspect)
		earliest_ns = MIN(earliest_ns, suspect->hitch.start_ns);
	return earliest_ns;
}

void suspects_exit(struct hitches *hitches)
{
	struct suspect *suspect, *next;

	DL_FOREACH_SAFE(hitches->suspects, suspect, next)
		free(suspect);
}
