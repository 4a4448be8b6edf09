#include "cli/live/loop.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/clock.h"

/* A COMMAND's last commands are queued as it exits, and their replies come after. */
#define LINGER_MIN_NS (150 * NS_PER_MS)
#define LINGER_MAX_NS NS_PER_S
#define RETRY_NS (50 * NS_PER_MS)
#define REFILL_PAUSE_MS 2

#define SCREEN_DETAIL ((struct snapshot_detail){ 256, PARTS_ALL })
#define FIRST_PAGE_DETAIL \
	((struct snapshot_detail){ 0, PART_WINDOW | PART_RECENT_HISTORY | PART_HITCHES })
#define TEXT_DETAIL ((struct snapshot_detail){ 5, PART_WINDOW | PART_QUEUES | PART_GROUPS })
#define METRICS_DETAIL ((struct snapshot_detail){ 0, PART_TOTAL | PART_QUEUES | PART_OBJECTS })

enum {
	POLL_SIGNALS,
	POLL_STDOUT,
	POLL_CPUS
};

struct loop {
	struct monitor *monitor;
	struct pollfd *fds;
	uint64_t report_ns, child_ended_ns;
	uint64_t oldest_ask_ns; /* the first unanswered SIGUSR1: later ones must not delay it */
	bool pipe_closed, was_filling;
};

/* The first multiple of @period_ns since the start that is still to come. */
static uint64_t next_multiple(const struct loop *loop, uint64_t period_ns, uint64_t now_ns)
{
	return now_ns + period_ns - (now_ns - loop->monitor->start_ns) % period_ns;
}

static bool reports_periodically(const struct options *options)
{
	return options->paths[PATH_PROMETHEUS] || (!options->quiet && !options->stdout_taken);
}

static uint64_t next_wake_ns(const struct loop *loop)
{
	const struct monitor *monitor = loop->monitor;
	uint64_t now_ns = clock_now_ns(),
		 wake_ns = next_multiple(loop, live_tick_ns(monitor->live), now_ns);

	if (reports_periodically(monitor->options))
		wake_ns = MIN(wake_ns, loop->report_ns);
	if (monitor->options->duration_ns)
		wake_ns = MIN(wake_ns, monitor->start_ns + monitor->options->duration_ns);
	if (loop->oldest_ask_ns + LIVE_MARGIN_NS > now_ns)
		wake_ns = MIN(wake_ns, loop->oldest_ask_ns + LIVE_MARGIN_NS);
	else if (monitor->snapshot_asked_ns || loop->child_ended_ns)
		wake_ns = MIN(wake_ns, now_ns + RETRY_NS);
	return wake_ns;
}

static void take_signals(struct loop *loop, struct live_wake *wake)
{
	struct monitor *monitor = loop->monitor;
	struct signals signals = signals_take();
	uint64_t now_ns = clock_now_ns();

	monitor->signalled |= signals.stop;
	if (signals.snapshot) {
		monitor->snapshot_asked_ns = now_ns;
		loop->oldest_ask_ns = loop->oldest_ask_ns ? loop->oldest_ask_ns : now_ns;
		if (monitor->options->paths[PATH_FLIGHT])
			flight_trigger(&monitor->flight, now_ns, true);
	}
	if (signals.refresh && monitor->screen) {
		monitor->screen_is_stale = true;
		wake->due_ns = MIN(wake->due_ns, now_ns);
	}
	if (signals.child && child_reap(&monitor->child))
		loop->child_ended_ns = now_ns;
	if (monitor->screen)
		screen_signal(monitor->screen, &signals);
	else if (signals.suspend)
		signals_suspend();
}

/* Sleeps until it is time to drain. Signals are handled meanwhile, and few end the sleep. */
static struct live_wake sleep_until_due(struct loop *loop, uint64_t latest_ns)
{
	struct monitor *monitor = loop->monitor;
	unsigned int cpus = live_cpu_count(monitor->live);
	struct live_wake wake = { .due_ns = latest_ns };
	uint64_t began_ns = clock_now_ns();

	/* The newest events stay unread, so a busy buffer polls ready at once. Do not spin. */
	if (loop->was_filling)
		poll(NULL, 0, REFILL_PAUSE_MS);
	live_fill_pollfds(monitor->live, loop->fds + POLL_CPUS);
	do {
		struct timespec left;

		wake.due_ns = MIN(wake.due_ns, next_wake_ns(loop));
		left = clock_timespec(excess(wake.due_ns, clock_now_ns()));
		if (ppoll(loop->fds, POLL_CPUS + cpus, &left, NULL) <= 0)
			continue;
		for (unsigned int cpu = 0; cpu < cpus; cpu++)
			wake.filling |= loop->fds[POLL_CPUS + cpu].revents != 0;
		loop->pipe_closed = loop->fds[POLL_STDOUT].revents;
		if (loop->fds[POLL_SIGNALS].revents)
			take_signals(loop, &wake);
	} while (clock_now_ns() < wake.due_ns && !wake.filling && !monitor->signalled &&
		 !loop->pipe_closed);
	loop->was_filling =
		wake.filling && clock_now_ns() < began_ns + 2 * REFILL_PAUSE_MS * NS_PER_MS;
	return wake;
}

static bool is_time_to_stop(const struct loop *loop)
{
	const struct monitor *monitor = loop->monitor;
	const struct trackers *trackers = &monitor->session.analysis->trackers;
	uint64_t now_ns = clock_now_ns(), ended_ns = loop->child_ended_ns;

	if (ended_ns && trackers->timeline.now_ns >= ended_ns + LINGER_MIN_NS &&
	    (!gpu_awaits_reply(&trackers->gpu) || now_ns >= ended_ns + LINGER_MAX_NS))
		return true;
	return monitor->signalled || loop->pipe_closed ||
	       (monitor->options->duration_ns &&
		now_ns - monitor->start_ns >= monitor->options->duration_ns);
}

static void offer(struct monitor *monitor, enum destination to, struct snapshot_detail detail)
{
	if (publisher_is_ready(&monitor->publisher, to))
		publisher_send(&monitor->publisher, to, monitor_snapshot(monitor, detail), false);
	else
		monitor->skipped_reports++;
}

static void report(struct monitor *monitor, bool due)
{
	const struct options *options = monitor->options;
	bool screen_busy = monitor->screen && !screen_is_ready(monitor->screen);

	if (monitor->screen && !screen_busy)
		screen_show(monitor->screen,
			    monitor_snapshot(monitor, screen_wants_all(monitor->screen) ?
							      SCREEN_DETAIL :
							      FIRST_PAGE_DETAIL));
	else if (screen_busy)
		monitor->skipped_reports += due;
	else if (due && !options->quiet && !options->stdout_taken)
		offer(monitor, TO_TEXT, TEXT_DETAIL);
	if (options->paths[PATH_PROMETHEUS] && (due || monitor->has_news))
		offer(monitor, TO_METRICS, METRICS_DETAIL);
	monitor->screen_is_stale = screen_busy;
	monitor->has_news = false;
}

static void publish(struct loop *loop, uint64_t complete_ns)
{
	struct monitor *monitor = loop->monitor;
	uint64_t now_ns = clock_now_ns();
	bool due = now_ns >= loop->report_ns;

	if (loop->oldest_ask_ns && complete_ns >= loop->oldest_ask_ns &&
	    publisher_is_ready(&monitor->publisher, TO_SNAPSHOT)) {
		publisher_send(&monitor->publisher, TO_SNAPSHOT,
			       monitor_snapshot(monitor, SNAPSHOT_WHOLE), false);
		if (complete_ns >= monitor->snapshot_asked_ns)
			monitor->snapshot_asked_ns = 0;
		loop->oldest_ask_ns = monitor->snapshot_asked_ns;
	}
	if (monitor->options->paths[PATH_FLIGHT] && flight_is_due(&monitor->flight, complete_ns) &&
	    !profiler_is_worth_waiting(&monitor->profiler, monitor->flight.save_ns))
		flight_save(&monitor->flight, monitor_snapshot(monitor, SNAPSHOT_WHOLE));
	if (due)
		loop->report_ns = next_multiple(loop, monitor->options->interval_ns, now_ns);
	if (due || monitor->has_news || monitor->screen_is_stale)
		report(monitor, due);
}

/* A pipe polls as an error once its reader has gone, even if we never write to it. */
static int pipe_to_watch(void)
{
	struct stat status;

	return !fstat(STDOUT_FILENO, &status) && S_ISFIFO(status.st_mode) ? STDOUT_FILENO : -1;
}

void loop_run(struct monitor *monitor)
{
	struct loop loop = { .monitor = monitor,
			     .fds = memory_zeroed(POLL_CPUS + live_cpu_count(monitor->live),
						  sizeof(struct pollfd)),
			     .report_ns = monitor->start_ns + monitor->options->interval_ns };
	uint64_t complete_ns = clock_now_ns();
	struct live_wake wake = { 0 };

	loop.fds[POLL_SIGNALS] = (struct pollfd){ signals_fd(), POLLIN, 0 };
	loop.fds[POLL_STDOUT] = (struct pollfd){ pipe_to_watch(), 0, 0 };
	monitor->has_news = true; /* so that the screen does not stay blank for a whole interval */
	while (!wake.last) {
		/* Counted from the last round, so that a pause during our own work shows too. */
		wake = sleep_until_due(&loop,
				       complete_ns + LIVE_MARGIN_NS + live_tick_ns(monitor->live));
		wake.asked = monitor->snapshot_asked_ns;
		wake.stalled = monitor->stalls;
		wake.last = is_time_to_stop(&loop);
		complete_ns = monitor_round(monitor, &wake);
		if (!wake.last)
			publish(&loop, complete_ns);
	}
	monitor_await_stacks(monitor);
	free(loop.fds);
}
