/* vgpumon --live: sets a run up, and connects its parts. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/live/finish.h"
#include "cli/live/loop.h"
#include "cli/output/paths.h"
#include "cli/run.h"
#include "cli/say.h"
#include "shared/clock.h"

static void on_notice(void *context, const char *text)
{
	say("%s", text);
}

static void on_page(void *context, unsigned int stream, const void *page)
{
	struct monitor *monitor = context;

	if (monitor->recorder)
		recorder_add(monitor->recorder, stream, page);
	if (monitor->options->paths[PATH_FLIGHT])
		flight_add(&monitor->flight, stream, page);
}

static void on_learnt(void *context)
{
	struct monitor *monitor = context;

	if (monitor->recorder)
		recorder_set_catalog(monitor->recorder, live_catalog(monitor->live));
}

static void on_finding(void *context, const struct finding *finding)
{
	struct monitor *monitor = context;

	monitor->has_news = true;
	if (finding->key.rule == RULE_HOST_STALL)
		monitor->stalls += finding->active ? 1 : -1;
	if (!monitor->screen || !isatty(STDERR_FILENO))
		announcer_take(&monitor->announcer, &monitor->session.analysis->rules, finding,
			       profiler_is_worth_waiting(&monitor->profiler, clock_now_ns()));
	if (monitor->options->paths[PATH_FLIGHT] && finding->active &&
	    finding->severity > SEVERITY_ADVICE)
		flight_trigger(&monitor->flight, clock_now_ns(), false);
}

static void on_stacks_wanted(void *context, const struct hitch *hitch)
{
	profiler_want_stacks(&((struct monitor *)context)->profiler, hitch);
}

static void on_sleeper(void *context, int32_t tid)
{
	profiler_ask_about_sleeper(&((struct monitor *)context)->profiler, tid);
}

/* A COMMAND needs the terminal for itself, and a job in the background must not take it. */
static bool wants_screen(const struct options *options)
{
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);

	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
	       (foreground < 0 || foreground == getpgrp()) && !options->plain && !options->quiet &&
	       !options->stdout_taken && !options->command;
}

/* Everything that can fail before there is any work to lose. */
static int prepare(struct monitor *monitor, struct problem *problem)
{
	const struct options *options = monitor->options;
	struct live_config config = {
		.sched = !options->no_sched,
		.probe = !options->no_probe,
		.input = !options->no_input,
		.uring = !options->no_uring,
		.buffer_bytes = (size_t)options->buffer_bytes,
		.notice = on_notice,
		.page = options->paths[PATH_RECORD] || options->paths[PATH_FLIGHT] ? on_page : NULL,
		.learnt = on_learnt,
		.context = monitor
	};
	int error = 0;

	if (options->paths[PATH_RECORD] && output_is_stream(options->paths[PATH_RECORD]))
		return problem_set(problem, -ESPIPE,
				   "--record needs a file that it can seek in, and %s is not one; "
				   "give a plain path",
				   options->paths[PATH_RECORD]);
	profiler_prepare(&monitor->profiler, !options->no_stacks);
	if (options->command)
		error = child_prepare(&monitor->child, options->command, options->stdout_taken,
				      problem);
	if (!error)
		error = live_open(&monitor->live, &config, problem);
	if (!error && options->paths[PATH_FLIGHT])
		error = flight_prepare(options->paths[PATH_FLIGHT], problem);
	if (!error && options->paths[PATH_RECORD])
		error = recorder_open(&monitor->recorder, options->paths[PATH_RECORD],
				      live_catalog(monitor->live),
				      live_cpu_count(monitor->live) + 1, monitor->system.release,
				      problem);
	return error;
}

static void start(struct monitor *monitor, bool screen)
{
	const struct options *options = monitor->options;

	publisher_init(&monitor->publisher, options);
	monitor->screen = screen ? screen_open(true) : NULL;
	console_init(&monitor->console, monitor->screen);
	session_init(&monitor->session, options, monitor->system.release);
	monitor->session.finding = on_finding;
	monitor->session.stacks_wanted = on_stacks_wanted;
	monitor->session.sleeper = on_sleeper;
	monitor->session.context = monitor;
	if (options->paths[PATH_FLIGHT])
		flight_init(&monitor->flight, options->paths[PATH_FLIGHT],
			    live_catalog(monitor->live), monitor->session.analysis,
			    live_cpu_count(monitor->live) + 1, monitor->system.release);
	monitor->start_ns = live_start(monitor->live);
	profiler_start(&monitor->profiler, monitor->live, monitor->session.analysis);
	self_start(&monitor->self);
	if (options->command)
		child_release(&monitor->child);
}

enum exit_status run_live(const struct options *options)
{
	struct monitor monitor = { .options = options };
	bool screen = wants_screen(options);
	struct problem problem;

	signals_block(screen);
	uname(&monitor.system);
	if (paths_check(options))
		return STATUS_FAILED;
	if (prepare(&monitor, &problem)) {
		child_dismiss(&monitor.child);
		profiler_exit(&monitor.profiler);
		say("%s", problem.text);
		return STATUS_FAILED;
	}
	start(&monitor, screen);
	loop_run(&monitor);
	return finish_run(&monitor);
}
