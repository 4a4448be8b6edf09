#include "analyzer/hitches/breakdown.h"

#define TICKING_SLEEPS 12

bool client_set_has(const struct client_set *clients, int32_t pid)
{
	for (unsigned int i = 0; i < clients->count; i++)
		if (clients->members[i].pid == pid)
			return true;
	return false;
}

void client_set_add(struct client_set *clients, int32_t tid, int32_t pid)
{
	if (clients->count == CLIENT_SET_MAX || client_set_has(clients, pid))
		return;
	clients->members[clients->count].tid = tid;
	clients->members[clients->count++].pid = pid;
}

static bool alike(const struct stretch *a, const struct stretch *b)
{
	return a->state == b->state && a->tid == b->tid && a->holder == b->holder &&
	       a->type == b->type;
}

/* Past the bound, the smallest share makes room. Its time still counts for its cause. */
static void add_share(struct breakdown *breakdown, const struct stretch *stretch)
{
	struct stretch *least = breakdown->shares;

	for (unsigned int i = 0; i < breakdown->share_count; i++) {
		struct stretch *share = &breakdown->shares[i];

		if (alike(share, stretch)) {
			share->duration_ns += stretch->duration_ns;
			return;
		}
		if (share->duration_ns < least->duration_ns)
			least = share;
	}
	if (breakdown->share_count < SHARES_MAX)
		breakdown->shares[breakdown->share_count++] = *stretch;
	else if (least->duration_ns < stretch->duration_ns)
		*least = *stretch;
}

/* Step @into takes over the time of its neighbour, step @gone. */
static void join_steps(struct breakdown *breakdown, unsigned int into, unsigned int gone)
{
	struct stretch *path = breakdown->path;

	path[into].start_ns = MIN(path[into].start_ns, path[gone].start_ns);
	path[into].duration_ns += path[gone].duration_ns;
	memmove(path + gone, path + gone + 1, (--breakdown->step_count - gone) * sizeof(*path));
}

/* The shortest step goes, unless it is the only sign of a thread in the chain. */
static void shorten_path(struct breakdown *breakdown)
{
	const struct stretch *path = breakdown->path;
	unsigned int gone = 0, last = breakdown->step_count - 1;

	for (unsigned int i = 1; i <= last; i++)
		if (path[i].introduces != path[gone].introduces ?
			    path[gone].introduces :
			    path[i].duration_ns < path[gone].duration_ns)
			gone = i;
	if (gone == last || (gone && path[gone - 1].duration_ns > path[gone + 1].duration_ns))
		join_steps(breakdown, gone - 1, gone);
	else
		join_steps(breakdown, gone + 1, gone);
	if (gone && gone < last && alike(&path[gone - 1], &path[gone]))
		join_steps(breakdown, gone - 1, gone);
}

void breakdown_add(struct breakdown *breakdown, const struct stretch *stretch)
{
	unsigned int last = breakdown->step_count++;
	struct stretch *step = &breakdown->path[last];

	breakdown->cause_ns[step_kinds[stretch->state].cause] += stretch->duration_ns;
	breakdown->sleeps += stretch->state == STEP_SLEEPING;
	add_share(breakdown, stretch);
	*step = *stretch;
	step->introduces = true;
	for (unsigned int i = 0; i < last; i++)
		step->introduces &= breakdown->path[i].tid != step->tid;
	if (last && alike(step - 1, step))
		join_steps(breakdown, last - 1, last);
	else if (last == HITCH_STEPS_MAX)
		shorten_path(breakdown);
}

enum cause breakdown_cause(const struct breakdown *breakdown, const uint64_t *usual_ns)
{
	uint64_t extra_ns[CAUSE_COUNT + 1], known_ns = 0;
	enum cause main = CAUSE_CPU;

	for (enum cause cause = 0; cause <= CAUSE_IDLE; cause++) {
		extra_ns[cause] =
			excess(breakdown->cause_ns[cause], usual_ns ? usual_ns[cause] : 0);
		if (cause >= CAUSE_UNKNOWN)
			continue;
		known_ns += extra_ns[cause];
		if (extra_ns[cause] > extra_ns[main])
			main = cause;
	}
	if (known_ns <= extra_ns[CAUSE_UNKNOWN] + extra_ns[CAUSE_IDLE])
		return extra_ns[CAUSE_UNKNOWN] > extra_ns[CAUSE_IDLE] ? CAUSE_UNKNOWN : CAUSE_IDLE;
	/* A program that goes on sleeping between spells of work is running, and not drawing. */
	if (main == CAUSE_CPU && breakdown->sleeps >= TICKING_SLEEPS &&
	    extra_ns[CAUSE_IDLE] > extra_ns[CAUSE_CPU] / 4)
		return CAUSE_IDLE;
	return extra_ns[main] > extra_ns[CAUSE_UNKNOWN] ? main : CAUSE_UNKNOWN;
}
