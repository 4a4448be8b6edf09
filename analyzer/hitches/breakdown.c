#include "analyzer/hitches/breakdown.h"

bool cast_has(const struct cast *cast, int32_t pid)
{
	for (unsigned int i = 0; i < cast->count; i++)
		if (cast->members[i].pid == pid)
			return true;
	return false;
}

void cast_add(struct cast *cast, int32_t tid, int32_t pid)
{
	if (cast->count == CAST_MAX || cast_has(cast, pid))
		return;
	cast->members[cast->count].tid = tid;
	cast->members[cast->count++].pid = pid;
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
	return extra_ns[main] > extra_ns[CAUSE_UNKNOWN] ? main : CAUSE_UNKNOWN;
}

struct actor actor_of(const struct tasks *tasks, int32_t tid)
{
	const struct task *task = tid > 0 ? tasks_find(tasks, tid) : NULL;

	return task ? (struct actor){ task_who(task), tasks_process(tasks, task) } :
		      (struct actor){ 0 };
}

static struct actor culprit_of(const struct tasks *tasks, const struct stretch *share)
{
	return actor_of(tasks, share->state == STEP_RUNNABLE ? share->holder : share->tid);
}

/* A pool of threads is one program, and so are the many runs of one command. */
static bool same_program(const struct actor *a, const struct actor *b)
{
	return a->thread.id && b->thread.id &&
	       (a->process.id == b->process.id || !strcmp(a->thread.name, b->thread.name));
}

/* The largest share of the program that took most of @cause's time, which goes in @program_ns. */
static const struct stretch *main_share(const struct breakdown *breakdown, enum cause cause,
					const struct tasks *tasks, uint64_t *program_ns)
{
	const struct stretch *shares = breakdown->shares, *main = NULL;
	struct actor culprits[SHARES_MAX];

	for (unsigned int i = 0; i < breakdown->share_count; i++)
		culprits[i] = culprit_of(tasks, &shares[i]);
	*program_ns = 0;
	for (unsigned int i = 0; i < breakdown->share_count; i++) {
		uint64_t sum_ns = 0;

		if (step_kinds[shares[i].state].cause != cause)
			continue;
		for (unsigned int other = 0; other < breakdown->share_count; other++)
			if (other == i || (step_kinds[shares[other].state].cause == cause &&
					   same_program(&culprits[i], &culprits[other])))
				sum_ns += shares[other].duration_ns;
		if (!main || sum_ns > *program_ns ||
		    (sum_ns == *program_ns && shares[i].duration_ns > main->duration_ns)) {
			main = &shares[i];
			*program_ns = sum_ns;
		}
	}
	return main;
}

/* Mesa's llvmpipe and lavapipe both draw on threads with this name. */
static bool renders_in_software(const struct breakdown *breakdown, const struct tasks *tasks)
{
	uint64_t drawing_ns = 0;

	for (unsigned int i = 0; i < breakdown->share_count; i++)
		if (breakdown->shares[i].state == STEP_RUNNING &&
		    !strncmp(actor_of(tasks, breakdown->shares[i].tid).thread.name, "llvmpipe-",
			     strlen("llvmpipe-")))
			drawing_ns += breakdown->shares[i].duration_ns;
	return drawing_ns > breakdown->cause_ns[CAUSE_CPU] / 4;
}

/* The rate of a common screen, if the host's answers came one of its refreshes apart; else 0. */
static uint32_t host_refresh_hz(const struct breakdown *breakdown)
{
	static const uint32_t rates_hz[] = { 60, 75, 120, 144, 165 };
	unsigned int count = MIN(breakdown->host_waits, ARRAY_SIZE(breakdown->answered_ns));

	for (size_t rate = 0; count > 2 && rate < ARRAY_SIZE(rates_hz); rate++) {
		uint64_t period_ns = NS_PER_S / rates_hz[rate], slack_ns = period_ns / 32;
		unsigned int in_step = 0;

		for (unsigned int i = 1; i < count; i++)
			in_step += breakdown->answered_ns[i - 1] - breakdown->answered_ns[i] -
					   (period_ns - slack_ns) <=
				   2 * slack_ns;
		if (4 * in_step >= 3 * (count - 1))
			return rates_hz[rate];
	}
	return 0;
}

int32_t breakdown_explain(const struct breakdown *breakdown, enum cause cause,
			  const struct tasks *tasks, struct hitch *hitch)
{
	const uint64_t *cause_ns = breakdown->cause_ns;
	uint64_t program_ns, host_ns = cause_ns[CAUSE_HOST] + cause_ns[CAUSE_VM_PAUSE];
	const struct stretch *main = main_share(breakdown, cause, tasks, &program_ns);
	bool took_most = main && program_ns > cause_ns[cause] / 2;
	uint64_t busy_ns = 0, excess_ns;

	for (enum cause each = 0; each < CAUSE_COUNT; each++)
		busy_ns += cause_ns[each];
	excess_ns = excess(busy_ns + cause_ns[CAUSE_IDLE], known_or_zero(hitch->pace_ns));
	hitch->state = main ? main->state : STEP_UNKNOWN;
	hitch->cause = step_kinds[hitch->state].cause;
	hitch->cause_ns = cause_ns[cause];
	hitch->is_mixed =
		(took_most && cause < CAUSE_HOST ? program_ns : cause_ns[cause]) <= excess_ns / 2;
	if (hitch->is_mixed && cause < CAUSE_UNKNOWN &&
	    (cause >= CAUSE_HOST ? host_ns : busy_ns - host_ns - cause_ns[CAUSE_UNKNOWN]) <=
		    busy_ns / 2)
		hitch->doubt = "Neither the host nor the guest took most of the time.";
	if (took_most && cause < CAUSE_HOST && !hitch->is_mixed)
		hitch->culprit = culprit_of(tasks, main);
	if (main && (took_most || cause == CAUSE_CPU_WAIT))
		hitch->waiter = actor_of(tasks, main->tid);
	if (cause == CAUSE_HOST ?
		    breakdown->command != NULL :
		    cause == CAUSE_VM_PAUSE && breakdown->command_ns > cause_ns[cause] / 2) {
		hitch->command = *breakdown->command;
		hitch->host_refresh_hz =
			hitch->command.type == GPU_SUBMIT_3D ? host_refresh_hz(breakdown) : 0;
	}
	hitch->software_rendering = cause == CAUSE_CPU && renders_in_software(breakdown, tasks);
	hitch->step_count = breakdown->step_count;
	for (unsigned int i = 0; i < breakdown->step_count; i++) {
		const struct stretch *step = &breakdown->path[breakdown->step_count - 1 - i];

		hitch->path[i] = (struct hitch_step){
			step->start_ns, step->duration_ns,	    step->state,
			step->type,	actor_of(tasks, step->tid), actor_of(tasks, step->holder)
		};
	}
	return main ? main->client : 0;
}
