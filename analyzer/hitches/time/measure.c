#include "analyzer/hitches/time/measure.h"

#include "analyzer/hitches/time/culprit.h"
#include "analyzer/hitches/time/holdup.h"

/* A program that sleeps this long by choice is not working on an answer. */
#define REST_NS (100 * NS_PER_MS)

bool measure_route(const struct evidence *evidence, const struct frame_stream *stream,
		   const struct stream_frame *frame, struct route *route)
{
	*route = (struct route){ .own = stream_maker(stream),
				 .is_console = stream->is_console,
				 .is_shown = stream_is_display(stream) || stream->handovers,
				 .reply = replies_find(&evidence->replies, frame->reply),
				 .waypoints = { { frame->tid, frame->time_ns } },
				 .waypoint_count = !frame->reply };
	return route->reply || !frame->reply;
}

struct usual_frame measure_usual(const struct evidence *evidence, const struct frame_stream *stream)
{
	uint64_t pace_ns = known_or_zero(stream_pace_ns(stream));
	struct usual_frame usual = { .cause_ns[CAUSE_IDLE] = pace_ns, .sleeps = 1 };
	const struct stream_frame *before;
	struct breakdown breakdown;
	struct route route;

	for (unsigned int back = 0; (before = stream_frame(stream, back + 1)); back++) {
		const struct stream_frame *frame = stream_frame(stream, back);
		uint64_t interval_ns = frame->time_ns - before->time_ns;

		if (interval_ns > pace_ns + pace_ns / 4 || interval_ns < pace_ns / 2 ||
		    !measure_route(evidence, stream, frame, &route))
			continue;
		walk_route(evidence, &route, before->time_ns, &breakdown);
		memcpy(usual.cause_ns, breakdown.cause_ns, sizeof(usual.cause_ns));
		usual.forced_ns = breakdown_forced_ns(&breakdown);
		usual.sleeps = MAX(breakdown.sleeps, 1);
		break;
	}
	return usual;
}

/*
 * A program that goes on waking once per pace, as a hidden game does, chooses all that it does. One
 * that wakes less often, and sleeps a fifth of the time, chooses an ordinary frame's work each
 * time. That does not add up to an excuse for one long stint.
 */
static uint64_t routine_ns(const struct breakdown *breakdown, const struct usual_frame *usual,
			   const struct hitch *gap)
{
	uint64_t paces = gap->duration_ns / MAX(gap->pace_ns, 1), slack = paces / 8 + 1;
	uint64_t wakings = excess(breakdown->sleeps, usual->sleeps);

	if (wakings <= slack || wakings > (paces + slack) * usual->sleeps)
		return 0;
	/* One that computes nearly all the time is working, even if it naps once per pace. */
	if (wakings + 1 + slack >= paces && wakings <= paces + slack &&
	    breakdown->state_ns[STEP_RUNNING] * 4 <= gap->duration_ns * 3)
		return wakings * known_or_zero(gap->pace_ns);
	if (breakdown->state_ns[STEP_SLEEPING] * 5 < gap->duration_ns)
		return 0;
	return MIN(MIN(wakings, paces) * usual->forced_ns,
		   breakdown_forced_ns(breakdown) - breakdown->longest_stint_ns + usual->forced_ns);
}

static struct gap_times sort_times(const struct breakdown *breakdown,
				   const struct usual_frame *usual, const struct hitch *gap)
{
	const uint64_t *state_ns = breakdown->state_ns;
	uint64_t work_ns = state_ns[STEP_RUNNING] + state_ns[STEP_IO] + state_ns[STEP_MEMORY] +
			   state_ns[STEP_BLOCKED];
	/* Another program that woke it unasked, after a rest, had not been keeping it waiting. */
	bool is_news = breakdown->client_rest_ns >= REST_NS && !breakdown->asked_pid;
	uint64_t others_ns = is_news ? breakdown->clients_ns : 0;
	uint64_t excused_ns =
		MIN(routine_ns(breakdown, usual, gap) + others_ns, breakdown_forced_ns(breakdown));

	return (struct gap_times){
		.length_ns = gap->duration_ns,
		.chosen_ns =
			excess(state_ns[STEP_SLEEPING], usual->cause_ns[CAUSE_IDLE]) + excused_ns,
		.unknown_ns = excess(state_ns[STEP_UNKNOWN], usual->cause_ns[CAUSE_UNKNOWN]),
		.work_ns = excess(work_ns, excused_ns),
		.clients_ns = breakdown->clients_ns - others_ns,
	};
}

/* On a busy machine, a thread that polls waits for a CPU after each of its sleeps. */
static uint64_t polling_ns(const struct breakdown *breakdown, const struct usual_frame *usual)
{
	return breakdown->state_ns[STEP_SLEEPING] +
	       (breakdown->sleeps > 2 * usual->sleeps ? breakdown->cause_ns[CAUSE_CPU_WAIT] : 0);
}

void measure_gap(const struct evidence *evidence, const struct route *route,
		 const struct usual_frame *usual, int32_t *holdup, struct hitch *gap,
		 struct measurement *result)
{
	struct breakdown *breakdown = &result->breakdown;
	struct route whole = *route;

	if (holdup && !whole.gpu_wait.until_ns)
		whole.gpu_wait = sleep_find_gpu_wait(evidence->trackers, &evidence->replies,
						     &gap->own, gap->start_ns);
	walk_route(evidence, &whole, gap->start_ns, breakdown);
	if (holdup && polling_ns(breakdown, usual) > gap->duration_ns / 3) {
		/* A program that polls notices the end of a job up to one sleep late. */
		uint64_t poll_ns = breakdown->rest_ns < gap->duration_ns / 4 + NS_PER_MS ?
					   breakdown->rest_ns :
					   0;

		if (!*holdup)
			*holdup = holdup_find(evidence, gap, poll_ns);
		if (*holdup > 0) {
			walk_one_thread(evidence, &route->own, *holdup, gap->start_ns,
					hitch_end_ns(gap), breakdown);
			breakdown->client_rest_ns = 0;
		}
	}
	result->times = sort_times(breakdown, usual, gap);
	result->client = culprit_explain(breakdown, breakdown_cause(breakdown, usual->cause_ns),
					 evidence->trackers, gap);
}
