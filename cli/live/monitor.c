/* Setting up a live run, and what joins its parts. */
#include "cli/live/monitor.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/output/reports.h"
#include "cli/run.h"
#include "cli/say.h"
#include "shared/clock.h"

#define FLUSH_EVERY_NS (900 * NS_PER_MS)

static struct live *unclosed;

/* For the exit() of a failed allocation or thread. Only the main thread may touch the instance. */
static void close_at_exit(void)
{
	struct problem unused;

	if (unclosed && gettid() == getpid())
		live_close(unclosed, &unused);
}

static void on_notice(void *context, const char *text)
{
	say("%s", text);
}

static void on_page(void *context, unsigned int stream, const void *page)
{
	struct monitor *monitor = context;

	if (monitor->recorder)
		recorder_add(monitor->recorder, stream, page);
	if (monitor->options->flight)
		flight_add(&monitor->flight, stream, page);
}

static void on_learnt(void *context)
{
	struct monitor *monitor = context;

	if (monitor->recorder)
		recorder_set_catalog(monitor->recorder, live_catalog(monitor->live));
}

/* Said at once, and not with the next report: nothing in this guest may run for much longer. */
static void on_finding(void *context, const struct finding *finding)
{
	struct monitor *monitor = context;

	monitor->has_news = true;
	if (finding->key.rule == RULE_HOST_STALL)
		monitor->stalls += finding->active ? 1 : -1;
	if (!monitor->screen || !isatty(STDERR_FILENO))
		say("%s: %s: %s", finding->active ? severity_name(finding->severity) : "ended",
		    rule_table[finding->key.rule]->name, finding->latest.message);
	if (monitor->options->flight && finding->active && finding->severity > SEVERITY_ADVICE)
		flight_trigger(&monitor->flight, clock_now_ns(), false);
}

uint64_t monitor_round(struct monitor *monitor, const struct live_wake *wake)
{
	uint64_t due_ns = MIN(wake->due_ns, clock_now_ns());
	uint64_t complete_ns = live_begin_round(monitor->live, wake);
	struct event events[SESSION_BATCH];
	size_t count;

	while ((count = live_read(monitor->live, events, ARRAY_SIZE(events))))
		session_feed(&monitor->session, events, count);
	session_flush(&monitor->session);
	/* Each flush rewrites the file's index. With trouble afoot, the guest may not get another.
	 */
	if (monitor->recorder &&
	    (monitor->has_news || complete_ns >= monitor->flushed_ns + FLUSH_EVERY_NS)) {
		recorder_flush(monitor->recorder, monitor->has_news);
		monitor->flushed_ns = complete_ns;
	}
	self_note_round(&monitor->self, due_ns, clock_now_ns());
	return complete_ns;
}

json_t *monitor_snapshot(struct monitor *monitor, struct snapshot_detail detail)
{
	struct merge_counters merge = live_health(monitor->live).merge;
	uint64_t dropped = monitor->skipped_reports + console_dropped(&monitor->console) +
			   monitor->session.commands.dropped_chunks +
			   monitor->session.perfetto_stream.dropped_chunks +
			   (monitor->recorder ? recorder_dropped_batches(monitor->recorder) : 0);
	struct snapshot_source source = { .live = true,
					  .complete = true,
					  .kernel = monitor->system.release,
					  .late_events = merge.late_events,
					  .skipped_events = merge.bad_records,
					  .pages = merge.pages,
					  .bad_pages = merge.bad_pages,
					  .self = self_describe(&monitor->self, monitor->live,
								dropped) };

	return snapshot_build(monitor->session.analysis, &source, detail);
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
	struct live_config config = { .sched = !options->no_sched,
				      .probe = !options->no_probe,
				      .uring = !options->no_uring,
				      .buffer_bytes = (size_t)options->buffer_bytes,
				      .notice = on_notice,
				      .page = options->record || options->flight ? on_page : NULL,
				      .learnt = on_learnt,
				      .context = monitor };
	int error = 0;

	if (options->record && output_is_stream(options->record))
		return problem_set(problem, -ESPIPE,
				   "--record needs a file that it can seek in, and %s is none; "
				   "give a plain path",
				   options->record);
	if (options->command)
		error = child_prepare(&monitor->child, options->command, options->stdout_taken,
				      problem);
	if (!error)
		error = live_open(&monitor->live, &config, problem);
	unclosed = monitor->live;
	atexit(close_at_exit);
	if (!error && options->flight)
		error = flight_prepare(options->flight, problem);
	if (!error && options->record)
		error = recorder_open(
			&monitor->recorder, options->record, live_catalog(monitor->live),
			live_cpu_count(monitor->live) + 1, monitor->system.release, problem);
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
	monitor->session.context = monitor;
	if (options->flight)
		flight_init(&monitor->flight, options->flight, live_catalog(monitor->live),
			    live_cpu_count(monitor->live) + 1, monitor->system.release);
	monitor->start_ns = live_start(monitor->live);
	self_start(&monitor->self);
	if (options->command)
		child_release(&monitor->child);
}

enum exit_status run_live(const struct options *options)
{
	struct monitor monitor = { .options = options };
	bool screen = wants_screen(options);
	struct problem problem;

	signals_hold(screen);
	uname(&monitor.system);
	if (reports_check(options))
		return STATUS_FAILED;
	if (prepare(&monitor, &problem)) {
		struct problem unused;

		child_dismiss(&monitor.child);
		unclosed = NULL;
		if (monitor.live) {
			live_close(monitor.live, &unused);
			live_free(monitor.live);
		}
		say("%s", problem.text);
		return STATUS_FAILED;
	}
	start(&monitor, screen);
	monitor_loop(&monitor);
	unclosed = NULL;
	return monitor_finish(&monitor);
}
