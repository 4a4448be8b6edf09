#include "analyzer/hitches/time/breakdown.h"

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
	breakdown->state_ns[stretch->state] += stretch->duration_ns;
	if (stretch->client && stretch->client != breakdown->asked_pid)
		breakdown->asked_pid = 0;
	if (stretch->client && stretch->state < STEP_UNKNOWN)
		breakdown->clients_ns += stretch->duration_ns;
	else if (stretch->client && stretch->state == STEP_SLEEPING)
		breakdown->client_rest_ns = MAX(breakdown->client_rest_ns, stretch->duration_ns);
	breakdown->sleeps += stretch->state == STEP_SLEEPING;
	if (stretch->state == STEP_SLEEPING)
		breakdown->stint_ns = 0;
	else if (stretch->state < STEP_UNKNOWN)
		breakdown->stint_ns += stretch->duration_ns;
	breakdown->longest_stint_ns = MAX(breakdown->longest_stint_ns, breakdown->stint_ns);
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

void breakdown_note_command(struct breakdown *breakdown, const struct command *command,
			    uint64_t waited_ns)
{
	if (waited_ns <= breakdown->command_ns)
		return;
	breakdown->command_ns = waited_ns;
	breakdown->command = command;
}

void breakdown_note_rest(struct breakdown *breakdown, enum waker waker, uint64_t slept_ns)
{
	if (slept_ns <= breakdown->rest_ns)
		return;
	breakdown->rest_ns = slept_ns;
	breakdown->rest_waker = waker;
}

void breakdown_note_function(struct breakdown *breakdown, const char *function, uint64_t slept_ns)
{
	if (slept_ns <= breakdown->function_ns)
		return;
	breakdown->function_ns = slept_ns;
	breakdown->function = function;
}

uint64_t breakdown_forced_ns(const struct breakdown *breakdown)
{
	uint64_t forced_ns = 0;

	for (enum step_state state = 0; state < STEP_UNKNOWN; state++)
		forced_ns += breakdown->state_ns[state];
	return forced_ns;
}

enum cause breakdown_cause(const struct breakdown *breakdown, const uint64_t *usual_ns)
{
	enum cause main = CAUSE_UNKNOWN;
	uint64_t main_ns = 0;

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
		uint64_t extra_ns =
			excess(breakdown->cause_ns[cause], usual_ns ? usual_ns[cause] : 0);

		if (extra_ns > main_ns) {
			main = cause;
			main_ns = extra_ns;
		}
	}
	return main;
}
