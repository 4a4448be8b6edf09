/*
 * Tracefs is restored before we wait for any output, since one may be stuck. We wait for a slow
 * output without limit, until a signal asks us to stop; from then on the wait has a timeout.
 */
#include "cli/live/finish.h"

#include <unistd.h>

#include "cli/outcome.h"
#include "cli/output/paths.h"
#include "cli/say.h"
#include "cli/tui/terminal.h"
#include "shared/clock.h"

#define POLL_MS 10
#define PROGRESS_NS (5 * NS_PER_MS)
#define TERMINAL_TIMEOUT_NS (2 * NS_PER_S)
#define DISK_TIMEOUT_NS (15 * NS_PER_S)

struct ending {
	struct monitor *monitor;
	json_t *snapshot;
	uint64_t since_ns; /* timeouts count from here */
	bool stuck, answered;
};

static void take_signals(struct ending *ending)
{
	struct monitor *monitor = ending->monitor;
	struct signals signals = signals_take();

	if (signals.stop && !monitor->signalled)
		ending->since_ns = clock_now_ns();
	monitor->signalled |= signals.stop;
	/* Nothing changes any more, so one snapshot answers every request from now on. */
	if ((signals.snapshot || monitor->snapshot_asked_ns) && !ending->answered) {
		publisher_send(&monitor->publisher, TO_SNAPSHOT, ending->snapshot, true);
		ending->answered = true;
	}
}

/* False once the timeout has passed. */
static bool wait_a_moment(struct ending *ending, uint64_t timeout_ns)
{
	poll(NULL, 0, POLL_MS);
	take_signals(ending);
	if (!ending->monitor->signalled || clock_now_ns() < ending->since_ns + timeout_ns)
		return true;
	ending->stuck = true;
	return false;
}

/* @path names what the io_worker writes. With NULL, a timeout is silent: it is the terminal. */
static void await(struct ending *ending, struct io_worker *io_worker, const char *path,
		  uint64_t timeout_ns)
{
	uint64_t worked_ns = io_worker ? io_worker_cpu_ns(io_worker) : 0;

	while (!io_worker_is_idle(io_worker)) {
		/* An output that is still being worked on is not stuck. */
		if (io_worker_cpu_ns(io_worker) > worked_ns + PROGRESS_NS) {
			worked_ns = io_worker_cpu_ns(io_worker);
			ending->since_ns = clock_now_ns();
		}
		if (wait_a_moment(ending, timeout_ns))
			continue;
		if (path) {
			say("gave up waiting to write %s; its disk or its reader is stuck", path);
			ending->monitor->failed = true;
		}
		return;
	}
}

static void await_output(struct ending *ending, struct io_worker *io_worker, enum output_path id)
{
	const char *path = ending->monitor->options->paths[id];

	await(ending, io_worker, path ? path : ".",
	      paths_is_stream(id) ? TERMINAL_TIMEOUT_NS : DISK_TIMEOUT_NS);
}

static void close_screen(struct ending *ending)
{
	struct monitor *monitor = ending->monitor;
	bool closed;

	while (!(closed = screen_close(monitor->screen)) &&
	       wait_a_moment(ending, TERMINAL_TIMEOUT_NS))
		continue;
	console_leave_screen(&monitor->console);
	if (closed)
		screen_free(monitor->screen);
	else
		terminal_abandon();
	monitor->screen = NULL;
}

static void write_last_outputs(struct ending *ending, struct io_worker *recording)
{
	struct monitor *monitor = ending->monitor;
	const struct options *options = monitor->options;
	struct publisher *publisher = &monitor->publisher;

	take_signals(ending);
	if (options->paths[PATH_PROMETHEUS])
		publisher_send(publisher, TO_FINAL_METRICS, ending->snapshot, true);
	publisher_send(publisher, TO_FINAL_FILES, ending->snapshot, true);
	if (monitor->screen)
		close_screen(ending);
	publisher_send(publisher, TO_FINAL_STREAMS, ending->snapshot, true);

	await(ending, publisher->io_workers[TO_FINAL_FILES], "the final reports", DISK_TIMEOUT_NS);
	await_output(ending, publisher->io_workers[TO_METRICS], PATH_PROMETHEUS);
	await_output(ending, recording, PATH_RECORD);
	await_output(ending, monitor->flight.io_worker, PATH_FLIGHT);
	await_output(ending, monitor->session.commands.io_worker, PATH_COMMANDS);
	await_output(ending, monitor->session.trace.io_worker, PATH_PERFETTO);
	await(ending, publisher->io_workers[TO_TEXT], options->stdout_taken ? "-" : NULL,
	      TERMINAL_TIMEOUT_NS);
	take_signals(ending);
	await_output(ending, publisher->io_workers[TO_SNAPSHOT], PATH_SNAPSHOT);
}

/* Freeing an output returns its errors. One whose thread is stuck cannot be freed. */
static void release(struct monitor *monitor, struct io_worker *recording)
{
	struct session *session = &monitor->session;

	if (io_worker_is_idle(session->commands.io_worker) &&
	    io_worker_is_idle(session->trace.io_worker))
		monitor->failed |= session_exit(session, true) != 0;
	if (recording && io_worker_is_idle(recording))
		monitor->failed |= recorder_free(monitor->recorder) != 0;
	live_free(monitor->live);
}

enum exit_status finish_run(struct monitor *monitor)
{
	struct io_worker *recording =
		monitor->recorder ? recorder_io_worker(monitor->recorder) : NULL;
	struct ending ending = { .monitor = monitor };
	enum exit_status status;
	struct problem problem;

	if (recording)
		recorder_end(monitor->recorder);
	child_dismiss(&monitor->child);
	session_end(&monitor->session);
	announcer_flush(&monitor->announcer, &monitor->session.analysis->rules);
	/* Taken first, so that removing the instance does not count in our own CPU time. */
	ending.snapshot = monitor_snapshot(monitor, SNAPSHOT_WHOLE);
	if (monitor->flight.save_ns)
		flight_save(&monitor->flight, monitor_snapshot(monitor, SNAPSHOT_WHOLE));
	profiler_exit(&monitor->profiler);
	if (live_close(monitor->live, &problem)) {
		say("%s", problem.text);
		monitor->failed = true;
	}
	if (outcome_check_selection(monitor->session.analysis, ending.snapshot, &problem))
		say("%s", problem.text);
	ending.since_ns = clock_now_ns();
	write_last_outputs(&ending, recording);
	release(monitor, recording);
	ending.since_ns = ending.stuck ? clock_now_ns() - TERMINAL_TIMEOUT_NS / 2 : ending.since_ns;
	ending.answered = true;
	await(&ending, monitor->console.io_worker, NULL, TERMINAL_TIMEOUT_NS);

	status = outcome_status(monitor->options, ending.snapshot,
				monitor->failed || monitor->publisher.failed ||
					monitor->flight.failed);
	/* A stuck thread cannot be joined, and may hold a lock that exit() needs. */
	if (ending.stuck)
		_exit((int)status);
	publisher_exit(&monitor->publisher);
	flight_exit(&monitor->flight);
	console_exit(&monitor->console);
	json_decref(ending.snapshot);
	return status;
}
