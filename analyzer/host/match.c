/*
 * The host pops commands in the order in which the guest queued them, so the two lists differ by a
 * shift. Under the right shift types and ids agree, and one offset between the clocks puts every
 * pop after its queue event and every answer before its response event. Each pair narrows that
 * offset, and passing time widens it again by what the clocks may have drifted. A wrong shift, or
 * another run of the same program, leaves no possible offset after a few frames.
 */
#include "analyzer/host/match.h"

#include <stdlib.h>

/* NTP may slew each of the two clocks by 500 ppm. */
#define DRIFT_DIVISOR 1000
/* QEMU's times are cut to microseconds, and so are those of ftrace text. */
#define ROUNDING_NS 1000
/* Beyond any difference of two times, with room left for widening. */
#define UNBOUNDED_NS (INT64_MAX / 4 * 3)

/* The length of run that is no chance: with a known offset, without one, and beyond doubt. */
#define RUN_RESUMES 8
#define RUN_ANCHORS 48
#define RUN_CERTAIN 256
/* How many commands may be passed over, or lost from one batch, where the lists disagree. */
#define NEARBY 64
#define SEQNO_GAP_MAX (1 << 20)

struct sides {
	struct disk_array *guest, *host;
	uint64_t steps; /* taken so far */
};

static const struct offset unknown_offset = { -UNBOUNDED_NS, UNBOUNDED_NS, 0 };

static struct offset offset_at(struct offset offset, uint64_t at_ns)
{
	int64_t drift_ns = llabs((int64_t)(at_ns - offset.at_ns)) / DRIFT_DIVISOR;

	return (struct offset){ offset.low_ns - drift_ns, offset.high_ns + drift_ns, at_ns };
}

/* What both allow, at the time of @b. */
static struct offset offset_both(struct offset a, struct offset b)
{
	a = offset_at(a, b.at_ns);
	return (struct offset){ MAX(a.low_ns, b.low_ns), MIN(a.high_ns, b.high_ns), b.at_ns };
}

static struct offset offset_of_pair(const struct guest_command *guest,
				    const struct host_command *host)
{
	int64_t high_ns = (int64_t)(host->time_ns[HOST_POPPED] - guest->queued_ns) + ROUNDING_NS;
	int64_t low_ns = (int64_t)(host->time_ns[HOST_ANSWERED] - guest->replied_ns) - ROUNDING_NS -
			 (int64_t)(excess(guest->replied_ns, guest->queued_ns) / DRIFT_DIVISOR);
	bool answered = guest->replied_ns && host->time_ns[HOST_ANSWERED];

	return (struct offset){ answered ? low_ns : -UNBOUNDED_NS, high_ns, guest->queued_ns };
}

static bool ids_agree(uint64_t a, uint64_t b)
{
	return !a || !b || a == b;
}

/* Moves @at past one pair of commands, if they can be the same command. */
static bool step(struct sides *sides, struct anchor *at)
{
	const struct guest_command *guest;
	const struct host_command *host;
	struct offset offset;
	uint64_t seqno, gap;

	if (at->guest >= sides->guest->count || at->host >= sides->host->count)
		return false;
	guest = disk_array_read(sides->guest, at->guest);
	host = disk_array_read(sides->host, at->host);
	offset = offset_both(at->offset, offset_of_pair(guest, host));
	if (offset.low_ns > offset.high_ns || !ids_agree(host->type, guest->type) ||
	    (host->fence_id && host->fence_id != guest->fence_id) ||
	    !ids_agree(host->context, guest->context) ||
	    !ids_agree(host->resource, guest->resource))
		return false;
	sides->steps++;
	at->length += !at->afresh || host->fence_id || match_is_prompt(guest);
	/* Seqnos count the commands that the recording lost. */
	seqno = guest->seqno;
	guest = disk_array_read(sides->guest, ++at->guest);
	gap = guest->seqno - seqno;
	at->host += gap && gap <= SEQNO_GAP_MAX && at->guest < sides->guest->count ? gap : 1;
	at->offset = offset;
	return true;
}

static struct anchor measure(struct sides *sides, struct anchor from, uint64_t limit)
{
	struct anchor at = from;

	at.length = 0;
	while (limit-- && step(sides, &at))
		continue;
	/* Without any reply, every later place in the log would fit as well. */
	from.length = at.offset.low_ns > -UNBOUNDED_NS ? at.length : 0;
	return from;
}

static struct anchor afresh(uint64_t guest, uint64_t host)
{
	return (struct anchor){ guest, host, .offset = unknown_offset, .afresh = true };
}

/* Either side may have started first, so this tries every shift at the start of the overlap. */
static struct anchor try_shifts(struct sides *sides, uint64_t guest, uint64_t host)
{
	uint64_t guests = sides->guest->count - guest, hosts = sides->host->count - host;
	/* Only work that repeats to the microsecond has so many long runs. */
	uint64_t steps_max = sides->steps + RUN_CERTAIN * (guests + hosts), second = 0;
	struct anchor best = { 0 };

	for (uint64_t i = 0; i + 1 < guests + hosts && sides->steps < steps_max; i++) {
		struct anchor run =
			i < hosts ? afresh(guest, host + i) : afresh(guest + i - hosts + 1, host);

		run = measure(sides, run, guests);
		second = MAX(second, MIN(run.length, best.length));
		if (run.length > best.length)
			best = run;
	}
	best.ambiguous = sides->steps >= steps_max || 10 * second >= 9 * best.length;
	return best;
}

/* If the lists disagree soon after the overlap starts, this looks further and further in. */
static struct anchor search(struct sides *sides, uint64_t guest, uint64_t host, uint64_t needed)
{
	struct anchor best = { 0 };

	for (uint64_t in = 0; guest + in < sides->guest->count && host + in < sides->host->count;
	     in = MAX(2 * in, RUN_RESUMES)) {
		struct anchor run = try_shifts(sides, guest + in, host + in);

		if (run.length >= MAX(needed, best.length))
			best = run;
		if (best.length >= (best.ambiguous ? RUN_CERTAIN : needed))
			break;
	}
	return best;
}

struct anchor match_find(struct disk_array *guest, struct disk_array *host)
{
	struct sides sides = { .guest = guest, .host = host };
	uint64_t needed = 0;

	for (uint64_t i = 0; i < guest->count && needed < MIN(host->count, RUN_ANCHORS); i++)
		needed += match_is_prompt(disk_array_read(guest, i));
	return search(&sides, 0, 0, MAX(needed, MATCH_COMMANDS_MIN));
}

/* The next run at the offset that is known, past commands that only one side has. */
static struct anchor resume_by_time(struct sides *sides, struct anchor at)
{
	for (; at.guest < sides->guest->count; at.guest++) {
		uint64_t needed = MIN(RUN_RESUMES, sides->guest->count - at.guest);

		for (struct anchor run = at; run.host < MIN(at.host + NEARBY, sides->host->count);
		     run.host++) {
			struct offset pair = offset_of_pair(disk_array_read(sides->guest, at.guest),
							    disk_array_read(sides->host, run.host));
			struct offset known = offset_at(at.offset, pair.at_ns);

			if (pair.low_ns > known.high_ns)
				break;
			if (pair.high_ns < known.low_ns)
				at.host = run.host + 1;
			else if ((run = measure(sides, run, RUN_CERTAIN)).length >= needed)
				return run;
		}
	}
	return (struct anchor){ 0 };
}

/* The next run with the same shift as @at, a few commands on. */
static struct anchor resume_by_order(struct sides *sides, struct anchor at, uint64_t needed)
{
	for (int i = 0; i < NEARBY; i++, at.guest++, at.host++)
		if ((at = measure(sides, at, RUN_CERTAIN)).length >= needed)
			return at;
	return (struct anchor){ 0 };
}

/*
 * The lists disagree at @at. One command may be odd: the kernel writes its queue event after the
 * host can see it. One side may lack some. Or a clock may have been set, or stopped with the VM.
 */
static struct anchor resume(struct sides *sides, struct anchor at)
{
	const struct anchor runs[] = {
		resume_by_order(sides, at, RUN_RESUMES),
		resume_by_time(sides, at),
		resume_by_order(sides, afresh(at.guest, at.host), RUN_ANCHORS),
	};
	struct anchor best = runs[0];

	for (size_t i = 1; i < ARRAY_SIZE(runs); i++)
		if (runs[i].length > best.length)
			best = runs[i];
	if (!best.length)
		best = search(sides, at.guest, at.host, RUN_ANCHORS);
	return best.ambiguous ? (struct anchor){ 0 } : best;
}

static uint64_t uncertainty_ns(struct offset offset)
{
	return ((uint64_t)offset.high_ns - (uint64_t)offset.low_ns) / 2;
}

static int64_t middle_ns(struct offset offset)
{
	return offset.low_ns + (int64_t)uncertainty_ns(offset);
}

/* Whatever the clocks did, no part of a command's time may come out negative. */
static void move_to_guest_clock(struct guest_command *command)
{
	int64_t earliest_ns = (int64_t)command->queued_ns;
	int64_t latest_ns = (int64_t)(command->replied_ns ? command->replied_ns : TIME_MAX_NS);

	for (int i = 0; i < HOST_MOMENTS && command->host_ns[i]; i++) {
		int64_t time_ns =
			(int64_t)(command->host_ns[i] - (uint64_t)middle_ns(command->offset));

		earliest_ns = MIN(MAX(time_ns, earliest_ns), latest_ns);
		command->host_ns[i] = (uint64_t)earliest_ns;
	}
}

static void add_drift(struct alignment *alignment, struct offset first, struct offset last)
{
	alignment->drift_ns += (double)middle_ns(last) - (double)middle_ns(first);
	alignment->drift_error_ns += (double)uncertainty_ns(first) + (double)uncertainty_ns(last);
	alignment->span_ns += (double)(last.at_ns - first.at_ns);
}

/* Later commands narrow the offset of earlier ones too, so this goes backwards. */
static void settle(struct disk_array *guest, struct alignment *alignment)
{
	struct offset offset = unknown_offset, last = unknown_offset;
	bool within_span = false;

	for (uint64_t i = guest->count; i--;) {
		struct guest_command *command = disk_array_write(guest, i);

		if (!command->matched)
			continue;
		offset = within_span ? offset_both(offset, command->offset) : command->offset;
		offset.low_ns = MIN(offset.low_ns, offset.high_ns); /* the widening is rounded */
		command->offset = offset;
		move_to_guest_clock(command);
		alignment->matched++;
		alignment->uncertainty_sum_ns += uncertainty_ns(offset);
		alignment->worst_uncertainty_ns =
			MAX(alignment->worst_uncertainty_ns, uncertainty_ns(offset));
		if (!within_span)
			last = offset;
		within_span = !command->starts_afresh;
		if (command->starts_afresh)
			add_drift(alignment, offset, last);
	}
}

/* Returns how many it matched, and leaves @at behind the last. */
static uint64_t take_run(struct sides *sides, struct anchor *at)
{
	uint64_t first = at->guest;

	for (struct anchor next = *at; step(sides, &next); *at = next) {
		struct guest_command *command = disk_array_write(sides->guest, at->guest);
		const struct host_command *logged = disk_array_read(sides->host, at->host);

		command->matched = true;
		command->notified = logged->notified;
		command->starts_afresh = at->afresh;
		command->offset = next.offset;
		memcpy(command->host_ns, logged->time_ns, sizeof(command->host_ns));
		next.afresh = false;
	}
	return at->guest - first;
}

static void forget_matches(struct disk_array *guest)
{
	for (uint64_t i = 0; i < guest->count; i++) {
		struct guest_command *command = disk_array_write(guest, i);

		command->matched = false;
		memset(command->host_ns, 0, sizeof(command->host_ns));
	}
}

bool match_follow(struct disk_array *guest, struct disk_array *host, struct anchor anchor,
		  struct alignment *alignment)
{
	struct sides sides = { .guest = guest, .host = host };
	uint64_t overlap = MIN(anchor.guest, anchor.host) +
			   MIN(guest->count - anchor.guest, host->count - anchor.host);
	uint64_t matched = 0, clock_steps = 0;
	struct anchor at = anchor.length ? anchor : resume(&sides, anchor);

	while (at.length) {
		matched += take_run(&sides, &at);
		at = resume(&sides, at);
		clock_steps += at.length && at.afresh;
	}
	if (anchor.length < RUN_CERTAIN && 2 * matched < overlap && anchor.afresh) {
		forget_matches(guest);
		return false;
	}
	alignment->clock_steps += clock_steps;
	settle(guest, alignment);
	return true;
}
