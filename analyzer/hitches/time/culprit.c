#include "analyzer/hitches/time/culprit.h"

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

/* A long job has to share its CPU at times, and is no less the cause for that. */
static uint64_t waited_ns(const struct breakdown *breakdown, const struct stretch *job)
{
	uint64_t sum_ns = 0;

	for (const struct stretch *at = breakdown->shares;
	     at < breakdown->shares + breakdown->share_count; at++)
		if ((job->state == STEP_RUNNING || job->state == STEP_MEMORY) &&
		    at->tid == job->tid &&
		    (at->state == STEP_RUNNABLE || at->state == STEP_UNSERVED))
			sum_ns += at->duration_ns;
	return sum_ns;
}

/* A long job that got a fair share of its CPU is what made the wait for that CPU long. */
static enum cause cause_of_wait(const struct breakdown *breakdown, const struct tasks *tasks,
				uint64_t pace_ns)
{
	uint64_t cpu_ns, memory_ns;

	main_share(breakdown, CAUSE_CPU, tasks, &cpu_ns);
	main_share(breakdown, CAUSE_MEMORY, tasks, &memory_ns);
	if (MAX(cpu_ns, memory_ns) < breakdown->cause_ns[CAUSE_CPU_WAIT] / 2 + pace_ns)
		return CAUSE_CPU_WAIT;
	return cpu_ns > memory_ns ? CAUSE_CPU : CAUSE_MEMORY;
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
	unsigned int count = breakdown->host_waits;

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

static const char *find_doubt(const struct timeline *timeline, const struct hitch *hitch)
{
	if (hitch->state == STEP_UNSERVED)
		return "The scheduler or a limit on the program's CPU time held it back, "
		       "or the host was not running that CPU.";
	if (hitch->state == STEP_POLLING)
		return "No open command shows that it was the host that it waited for.";
	if (hitch->cause == CAUSE_HOST &&
	    !timeline_recorded_since(timeline, NEED_SCHED, hitch->start_ns))
		return "Without scheduler events, a slow host looks the same as a reply worker "
		       "that is kept off the CPU.";
	if (hitch->cause != CAUSE_UNKNOWN)
		return NULL;
	if (!timeline_recorded_since(timeline, NEED_SCHED | NEED_WAKERS, hitch->start_ns))
		return "The trace lacks sched_switch, or sched_waking with its interrupt flags. "
		       "The program may just have been idle.";
	return "Its wake-ups are missing, or were too many to keep. "
	       "The program may just have been idle.";
}

int32_t culprit_explain(const struct breakdown *breakdown, enum cause longest,
			const struct trackers *trackers, struct hitch *hitch)
{
	const struct tasks *tasks = &trackers->tasks;
	enum cause cause = longest != CAUSE_CPU_WAIT ?
				   longest :
				   cause_of_wait(breakdown, tasks, known_or_zero(hitch->pace_ns));
	const uint64_t *cause_ns = breakdown->cause_ns;
	uint64_t program_ns, host_ns = cause_ns[CAUSE_HOST] + cause_ns[CAUSE_VM_PAUSE];
	const struct stretch *main = main_share(breakdown, cause, tasks, &program_ns);
	bool took_most = main && program_ns > cause_ns[cause] / 2;
	uint64_t busy_ns = 0, excess_ns;

	for (enum cause each = 0; each < CAUSE_COUNT; each++)
		busy_ns += cause_ns[each];
	excess_ns = excess(busy_ns, excess(known_or_zero(hitch->pace_ns), cause_ns[CAUSE_IDLE]));
	hitch->culprit = hitch->waiter = (struct actor){ 0 };
	hitch->command = (struct command){ 0 };
	hitch->host_refresh_hz = 0;
	hitch->function[0] = '\0';
	hitch->state = main ? main->state : STEP_UNKNOWN;
	hitch->cause = step_kinds[hitch->state].cause;
	hitch->cause_ns = cause_ns[cause];
	hitch->is_mixed =
		(took_most && cause < CAUSE_HOST ? program_ns + waited_ns(breakdown, main) :
						   cause_ns[cause]) <= excess_ns / 2;
	hitch->doubt = find_doubt(&trackers->timeline, hitch);
	if (!hitch->doubt && hitch->is_mixed && cause < CAUSE_UNKNOWN &&
	    (cause >= CAUSE_HOST ? host_ns : busy_ns - host_ns - cause_ns[CAUSE_UNKNOWN]) <=
		    busy_ns / 2)
		hitch->doubt = "Neither the host nor the guest took most of the time.";
	if (took_most && cause < CAUSE_HOST && !hitch->is_mixed)
		hitch->culprit = culprit_of(tasks, main);
	/* A signal, the freezer and a quota each befall a whole program. */
	if (cause == CAUSE_STOPPED || cause == CAUSE_THROTTLED)
		hitch->culprit.thread = hitch->culprit.process;
	if (main && (took_most || cause == CAUSE_CPU_WAIT))
		hitch->waiter = actor_of(tasks, main->tid);
	hitch->lock_holder = actor_of(tasks, main && main->state == STEP_LOCKED ? main->holder : 0);
	hitch->by_monitor = tasks_is_monitor(tasks, hitch->culprit.thread.id);
	if (hitch->state == STEP_HOST ?
		    breakdown->command != NULL :
		    cause == CAUSE_VM_PAUSE && breakdown->command_ns > cause_ns[cause] / 2) {
		hitch->command = *breakdown->command;
		hitch->host_refresh_hz =
			hitch->command.type == GPU_SUBMIT_3D ? host_refresh_hz(breakdown) : 0;
	}
	if (breakdown->function && breakdown->function_ns > cause_ns[cause] / 2)
		memcpy(hitch->function, breakdown->function, sizeof(hitch->function));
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
