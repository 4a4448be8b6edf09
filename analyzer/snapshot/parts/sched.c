#include <stdlib.h>

#include "analyzer/snapshot/parts/parts.h"

/* A thread's or a process's sums; for a process, task is any of its threads. */
struct user {
	const struct task *task;
	uint64_t run_ns, waited_ns, switches;
	uint64_t process_key; /* this and the serial are copies, so that sorting reads no task */
	uint32_t serial, threads;
};

static json_t *cpu_row(const struct view *view, unsigned int number, uint64_t *switches)
{
	const struct sched *sched = &view->trackers->sched;
	const struct cpu *cpu = &sched->cpus[number];
	struct cpu_figures sum = sched_cpu_open(sched, cpu, view->start_ns);
	uint64_t steal_ns;
	json_t *row = json_object();

	rolling_count(&cpu->figures, &cpu_shape, view->first_slot, &sum);
	*switches += sum.switches;
	steal_ns = cpu->has_steal ? sum.steal_ns : UNKNOWN;
	if (!sched->traced)
		sum.switches = sum.busy_ns = UNKNOWN;
	put(row, "cpu", json_integer(number));
	put(row, "switches", make_count(sum.switches));
	put(row, "switch_rate", make_rate(sum.switches, view->duration_ns));
	put(row, "observed_ns", make_count(sum.observed_ns));
	put(row, "busy_ns", make_count(sum.busy_ns));
	put(row, "busy_share", make_share(sum.busy_ns, sum.observed_ns));
	put(row, "steal_ns", make_count(steal_ns));
	put(row, "steal_share", make_share(steal_ns, view->duration_ns));
	return row;
}

static uint64_t process_key(const struct task *task)
{
	return (uint64_t)task->process_serial << 32 | (uint32_t)task_process_id(task);
}

static size_t measure_list(const struct view *view, const struct task *list, struct user *users)
{
	const struct tasks *tasks = &view->trackers->tasks;
	size_t count = 0;

	for (const struct task *task = list; task; task = task->next) {
		struct usage_sums sum = usage_count(&task->usage, view->first_slot);

		sum.run_ns += sched_task_open_ns(&view->trackers->sched, task, view->start_ns);
		if ((sum.switches || sum.run_ns || sum.waited_ns) &&
		    (!focus_is_set(&tasks->focus) ||
		     tasks_in_focus(tasks, tasks_process(tasks, task))))
			users[count++] = (struct user){ task,
							sum.run_ns,
							sum.waited_ns,
							sum.switches,
							process_key(task),
							task->serial,
							1 };
	}
	return count;
}

static int by_run_time(const void *a, const void *b)
{
	const struct user *x = a, *y = b;

	if (x->run_ns != y->run_ns)
		return x->run_ns > y->run_ns ? -1 : 1;
	return x->serial < y->serial ? -1 : 1;
}

static int by_process(const void *a, const void *b)
{
	const struct user *x = a, *y = b;

	if (x->process_key != y->process_key)
		return x->process_key < y->process_key ? -1 : 1;
	return by_run_time(a, b);
}

static void put_usage(json_t *row, const struct view *view, const struct user *user)
{
	put(row, "run_ns", make_count(user->run_ns));
	put(row, "cpu_share", make_share(user->run_ns, MAX(view->duration_ns, 1)));
	put(row, "switches", make_count(user->switches));
}

static json_t *task_row(const struct view *view, const struct user *user)
{
	static const char *const state_names[END_STATES] = { "runnable", "preempted", "sleeping",
							     "blocked",	 "idle",      "stopped",
							     "dead" };
	json_t *row = json_object(), *states = json_object();
	const struct task *task = user->task;
	struct usage_figures sum = usage_collect(&task->usage, view->first_slot);

	for (int state = 0; state < END_STATES; state++)
		put(states, state_names[state], make_count(sum.ended[state]));
	put(row, "tid", json_integer(task->tid));
	put(row, "pid", make_id(task->pid));
	put(row, "name", task->name[0] ? make_text(task->name) : json_string(""));
	put(row, "priority",
	    task->prio == TASK_PRIO_UNKNOWN ? json_null() : json_integer(task->prio));
	put(row, "exited", json_boolean(task->exited));
	put_usage(row, view, user);
	put(row, "end_states", states);
	put(row, "slice_ns", make_dist(&sum.slice_ns, view_minor_buckets(view)));
	put(row, "wait_ns", make_dist(&sum.wait_ns, view_minor_buckets(view)));
	usage_release(&sum);
	return row;
}

static json_t *process_row(const struct view *view, const struct user *user)
{
	struct who process = tasks_process(&view->trackers->tasks, user->task);
	json_t *row = json_object();

	put_process(row, &process, "name");
	put(row, "threads", make_count(user->threads));
	put_usage(row, view, user);
	put(row, "waited_ns", make_count(user->waited_ns));
	return row;
}

/* Turns threads' sums into their processes', in place. */
static size_t group_by_process(struct user *users, size_t count)
{
	size_t groups = 0;

	qsort(users, count, sizeof(*users), by_process);
	for (size_t i = 0; i < count; i++) {
		if (!groups || users[groups - 1].process_key != users[i].process_key) {
			users[groups++] = users[i];
			continue;
		}
		users[groups - 1].run_ns += users[i].run_ns;
		users[groups - 1].waited_ns += users[i].waited_ns;
		users[groups - 1].switches += users[i].switches;
		users[groups - 1].threads++;
	}
	return groups;
}

static json_t *busiest(const struct view *view, struct user *users, size_t count, size_t most,
		       json_t *(*make_row)(const struct view *, const struct user *))
{
	json_t *rows = json_array();

	qsort(users, count, sizeof(*users), by_run_time);
	for (size_t i = 0; i < MIN(count, most); i++)
		json_array_append_new(rows, make_row(view, &users[i]));
	return rows;
}

json_t *part_sched(const struct view *view)
{
	const struct trackers *trackers = view->trackers;
	struct user *users = memory_resize(NULL, trackers->tasks.count, sizeof(*users));
	json_t *part = json_object(), *cpus = json_array();
	size_t count = measure_list(view, trackers->tasks.living, users);
	size_t listed = view->detail.parts & PART_MINOR_TASKS ?
				view->detail.tasks :
				MIN(view->detail.tasks, SNAPSHOT_MAJOR_TASKS);
	uint64_t switches = 0;

	count += measure_list(view, trackers->tasks.exited, users + count);
	for (unsigned int cpu = 0; cpu < trackers->sched.cpu_count; cpu++)
		if (trackers->sched.cpus[cpu].seen)
			json_array_append_new(cpus, cpu_row(view, cpu, &switches));
	if (!trackers->sched.traced)
		switches = UNKNOWN;
	put(part, "switches", make_count(switches));
	put(part, "switch_rate", make_rate(switches, view->duration_ns));
	put(part, "cpus", cpus);
	put(part, "tasks", busiest(view, users, count, listed, task_row));
	put(part, "tasks_omitted", make_count(excess(count, listed)));
	put(part, "processes",
	    busiest(view, users, group_by_process(users, count), view->detail.tasks, process_row));
	free(users);
	return part;
}
