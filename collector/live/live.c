#include "collector/live/live.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/live/proc.h"
#include "collector/live/system/display.h"
#include "collector/live/system/lateness.h"
#include "collector/live/system/steal.h"
#include "collector/live/system/waiters.h"
#include "collector/live/tracefs/reader.h"
#include "shared/memory.h"
#include "shared/metatrace.h"

/*
 * On an idle guest, waking up is most of our cost. So ticks and checks slow down once the GPU has
 * been quiet for longer than it takes to report a hang.
 */
#define BUSY_TICK_NS (250 * NS_PER_MS)
#define BUSY_CHECK_NS (200 * NS_PER_MS)
#define IDLE_TICK_NS (500 * NS_PER_MS)
#define IDLE_CHECK_NS (900 * NS_PER_MS)
#define IDLE_AFTER_NS (2 * NS_PER_S)
/* With LATENESS_MIN_NS, this shows every pause of 100 ms or more while the GPU is in use. */
#define BUSY_TIMER_NS (50 * NS_PER_MS)
#define CLIENT_SCAN_EVERY_NS (450 * NS_PER_MS)
#define STEAL_EVERY_NS (900 * NS_PER_MS)
#define NO_STEAL_EVERY_NS (10 * NS_PER_S)
#define RESCAN_EVERY_NS (2 * NS_PER_S)

struct live {
	struct live_config config;
	struct instance instance;
	struct events events;
	struct reader reader;
	struct facts facts;
	struct merge *merge;
	struct devices devices;
	struct clients clients;
	struct waiters waiters;
	struct display display;
	struct steal steal;
	struct lateness lateness;
	bool gpu_untraceable, sees_threads, wants_rescan, in_round;
	const char *told_reasons[PROBE_SETS]; /* what the last fact about each said */

	uint64_t watermark_ns, limit_ns;
	uint64_t checked_ns, steal_ns, scanned_ns, clients_scanned_ns, gpu_ns;
	uint64_t repairs;
	int told_read_error;
};

static void notify(const struct live *live, const char *text)
{
	live->config.notice(live->config.context, text);
}

static const void *next_page(void *context, unsigned int stream)
{
	struct live *live = context;
	const void *page = stream < live->reader.cpu_count ? reader_next(&live->reader, stream) :
							     facts_next(&live->facts);

	if (page && live->config.page)
		live->config.page(live->config.context, stream, page);
	return page;
}

static struct live *unclosed;

static void close_at_exit(void)
{
	struct problem unused;

	if (!unclosed)
		return;
	if (gettid() == getpid())
		live_close(unclosed, &unused);
	else /* The main thread is still using it. The next run removes it. */
		instance_set_tracing(&unclosed->instance, false);
}

int live_open(struct live **opened, const struct live_config *config, struct problem *problem)
{
	bool had_driver = devices_have_driver();
	struct problem unused;
	struct live *live;
	int error;

	if (proc_clock_is_shifted())
		return problem_set(
			problem, -EINVAL,
			"this time namespace shifts the monotonic clock, so the kernel's "
			"events cannot be timed; run vgpumon outside it");
	proc_allow_many_files();
	live = memory_zeroed(1, sizeof(*live));
	live->config = *config;
	error = instance_create(&live->instance, config->buffer_bytes, problem);
	if (!error)
		error = events_init(
			&live->events, &live->instance,
			(struct events_wanted){ config->sched, config->probe, config->input },
			problem);
	if (!error)
		error = reader_init(&live->reader, &live->events, config->uring, problem);
	if (error) {
		live_close(live, &unused);
		live_free(live);
		return error;
	}
	unclosed = live;
	atexit(close_at_exit);
	/* Report no devices if their events cannot be traced, or they would look idle. */
	live->gpu_untraceable = had_driver && !events_enabled(&live->events, GROUP_GPU);
	facts_init(&live->facts, live->events.catalog);
	steal_init(&live->steal, live->reader.cpu_count);
	live->merge = merge_new(live->events.catalog, live->reader.cpu_count + 1,
				(struct page_source){ next_page, live });
	*opened = live;
	return 0;
}

int live_close(struct live *live, struct problem *problem)
{
	bool held = false;

	unclosed = NULL;
	lateness_stop(&live->lateness);
	display_stop(&live->display);
	reader_close(&live->reader);
	events_exit(&live->events);
	for (size_t i = 0; i < PROBE_SETS; i++)
		held |= live->events.probes[i].held;
	if (held)
		notify(live, "another tracer has our probe enabled, so it stays until a later run "
			     "removes it");
	return instance_destroy(&live->instance, problem);
}

void live_free(struct live *live)
{
	merge_free(live->merge);
	reader_exit(&live->reader);
	facts_exit(&live->facts);
	steal_exit(&live->steal);
	catalog_free(live->events.catalog);
	free(live);
}

static void add_probe_facts(struct live *live, bool unchanged_too)
{
	static const uint8_t kinds[] = {
		[PROBES_BODY] = EVENT_PROBE, [PROBES_INPUT] = EVENT_INPUT_PROBE
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const char *reason = live->events.probes[i].reason;
		struct event fact = { .time_ns = live->watermark_ns,
				      .kind = kinds[i],
				      .probe.installed = !reason };

		snprintf(fact.probe.reason, sizeof(fact.probe.reason), "%s", reason ?: "");
		if (unchanged_too || reason != live->told_reasons[i])
			facts_add(&live->facts, &fact);
		live->told_reasons[i] = reason;
	}
}

static void notify_start(const struct live *live)
{
	char text[160];

	if (live->reader.sweeper.ring_error) {
		snprintf(text, sizeof(text),
			 "io_uring is not available (%s), so plain reads are used",
			 strerror(-live->reader.sweeper.ring_error));
		notify(live, text);
	}
	if (live->instance.shrunk)
		notify(live, "memory is short, so the trace buffers are smaller than usual");
	if (live->gpu_untraceable)
		notify(live, "this kernel's virtio_gpu driver has no trace events, so the GPU "
			     "cannot be seen; use a newer kernel (see Kconfig-notes)");
	else if (!live->devices.count)
		notify(live, live->config.sched ?
				     "no virtio-gpu device is bound here; monitoring the scheduler "
				     "alone until one is" :
				     "no virtio-gpu device is bound here, and with --no-sched "
				     "there is nothing to see until one is");
	if (!live->sees_threads)
		notify(live,
		       "/proc cannot be used in a PID namespace, so the DRM master, the processes "
		       "of existing threads and earlier hangs are unknown; run vgpumon outside it");
}

uint64_t live_start(struct live *live)
{
	struct event start = { .kind = EVENT_START };

	lateness_start(&live->lateness, BUSY_TIMER_NS, live->config.sched);
	display_start(&live->display);
	start.time_ns = clock_now_ns();
	start.start = (struct event_start){ clock_ns(CLOCK_REALTIME), live->reader.cpu_count,
					    live->config.sched };
	instance_set_tracing(&live->instance, true);
	live->watermark_ns = live->checked_ns = live->steal_ns = live->scanned_ns = start.time_ns;
	live->gpu_ns = start.time_ns;
	live->sees_threads = proc_is_usable();
	start.tid = live->sees_threads ? getpid() : 0;
	facts_add(&live->facts, &start);
	add_probe_facts(live, true);
	if (!live->gpu_untraceable)
		devices_poll(&live->devices, &live->facts, start.time_ns, live->sees_threads);
	if (live->sees_threads) {
		waiters_scan_all(&live->waiters, &live->devices, &live->facts, start.time_ns);
		clients_scan(&live->clients, &live->devices);
		waiters_scan_clients(&live->waiters, &live->clients, true);
		waiters_poll(&live->waiters, &live->clients, &live->devices, &live->facts,
			     start.time_ns);
	}
	display_poll(&live->display, &live->devices, &live->facts, start.time_ns,
		     live->waiters.has_wchan && !live->waiters.any_stuck);
	steal_poll(&live->steal, &live->facts, start.time_ns);
	notify_start(live);
	return start.time_ns;
}

/* Nothing says when tracing was disturbed, so the gap covers all since the last round. */
static void check_instance(struct live *live)
{
	struct event gap = { .time_ns = live->watermark_ns, .kind = EVENT_GAP };
	const char *changed = instance_repair(&live->instance);
	struct events_change events = events_repair(&live->events, live->devices.count);
	bool cleared = reader_was_cleared(&live->reader);
	char *reason = gap.span.reason;

	if (events.learnt && live->config.learnt)
		live->config.learnt(live->config.context);
	add_probe_facts(live, false);
	if (changed)
		snprintf(reason, FACT_TEXT_SIZE, "something else changed our %s", changed);
	else if (events.disabled)
		snprintf(reason, FACT_TEXT_SIZE, "something else turned our events off");
	else if (live->devices.count && !events_enabled(&live->events, GROUP_GPU))
		snprintf(reason, FACT_TEXT_SIZE, "the driver's events cannot be enabled");
	else if (cleared)
		snprintf(reason, FACT_TEXT_SIZE,
			 "the buffers were cleared, as when the driver is unloaded");
	else
		return;
	live->repairs++;
	live->wants_rescan = true;
	gap.span.until_ns = clock_now_ns();
	facts_add(&live->facts, &gap);
}

static bool is_idle(const struct live *live)
{
	return !live->waiters.any_stuck && live->watermark_ns >= live->gpu_ns + IDLE_AFTER_NS;
}

uint64_t live_tick_ns(const struct live *live)
{
	return is_idle(live) ? IDLE_TICK_NS : BUSY_TICK_NS;
}

/* These facts are dated at the last round, so that they precede the events that they explain. */
static void check_system(struct live *live, const struct live_wake *wake)
{
	uint64_t now_ns = clock_now_ns();

	if (!wake->last && !wake->asked &&
	    now_ns < live->checked_ns + (is_idle(live) ? IDLE_CHECK_NS : BUSY_CHECK_NS))
		return;
	live->checked_ns = now_ns;
	if (!live->gpu_untraceable)
		devices_poll(&live->devices, &live->facts, live->watermark_ns, live->sees_threads);
	check_instance(live);
}

/* Just after a pause, waits until its EVENT_LATE is ready and the watermark is past its end. */
static uint64_t choose_watermark_ns(const struct live *live, bool last)
{
	uint64_t now_ns = clock_now_ns();

	if (lateness_is_recent(&live->lateness, now_ns - LIVE_MARGIN_NS, now_ns)) {
		poll(NULL, 0, LIVE_MARGIN_NS / NS_PER_MS);
		now_ns = clock_now_ns();
	}
	return MAX(live->watermark_ns, now_ns - (last ? 0 : LIVE_MARGIN_NS));
}

/* A buffer that cannot be read would otherwise pass for an idle CPU. */
static void check_reads(struct live *live, uint64_t since_ns)
{
	struct event gap = { .time_ns = since_ns,
			     .kind = EVENT_GAP,
			     .span.until_ns = clock_now_ns() };
	int error = live->reader.error;
	char text[160];

	live->reader.error = 0;
	if (!error)
		return;
	snprintf(gap.span.reason, FACT_TEXT_SIZE, "a buffer could not be read: %s",
		 strerror(-error));
	facts_add(&live->facts, &gap);
	snprintf(text, sizeof(text),
		 "cannot read a trace buffer: %s; events are missed while that lasts, so check the "
		 "kernel's log",
		 strerror(-error));
	if (error != live->told_read_error)
		notify(live, text);
	live->told_read_error = error;
}

static void add_heartbeat(struct live *live, const struct live_wake *wake)
{
	struct event heartbeat = { .time_ns = live->watermark_ns, .kind = EVENT_HEARTBEAT };

	/* No buffer overruns without polling ready first. */
	if (wake->filling || wake->last || live->reader.saw_loss)
		heartbeat.heartbeat.lost = reader_count_lost(&live->reader);
	/* The analysis forgets pending commands after a loss, so only /proc can show a hang. */
	live->wants_rescan |= heartbeat.heartbeat.lost > 0;
	/* Before Linux 6.3 a full cursor ring shows only as a task that sleeps in the driver. */
	live->wants_rescan |= wake->stalled;
	if (live->wants_rescan && live->sees_threads &&
	    live->watermark_ns >= live->scanned_ns + RESCAN_EVERY_NS) {
		waiters_scan_all(&live->waiters, &live->devices, NULL, 0);
		live->scanned_ns = live->watermark_ns;
		live->wants_rescan = false;
	}
	if (wake->last ||
	    live->watermark_ns >=
		    live->steal_ns + (live->steal.reported ? STEAL_EVERY_NS : NO_STEAL_EVERY_NS)) {
		steal_poll(&live->steal, &live->facts, live->watermark_ns);
		live->steal_ns = live->watermark_ns;
	}
	facts_add(&live->facts, &heartbeat);
}

uint64_t live_begin_round(struct live *live, const struct live_wake *wake)
{
	uint64_t begin_ns = metatrace_begin(META_READ_TICK), previous_ns = live->watermark_ns;

	check_system(live, wake);
	if (wake->last)
		instance_set_tracing(&live->instance, false);
	live->watermark_ns = choose_watermark_ns(live, wake->last);
	live->in_round = true;
	lateness_poll(&live->lateness, &live->facts, live->watermark_ns);
	live->limit_ns = wake->last ? TIME_MAX_NS : live->watermark_ns;
	reader_begin_round(&live->reader);
	check_reads(live, previous_ns);
	add_heartbeat(live, wake);
	merge_resume(live->merge);
	metatrace_end(META_READ_TICK, begin_ns);
	return live->watermark_ns;
}

static void note_event(struct live *live, const struct event *event)
{
	switch (event->kind) {
	case EVENT_SWITCH:
		if (live->sees_threads)
			waiters_note_switch(&live->waiters, event);
		break;
	case EVENT_WAKING:
		clients_note_waking(&live->clients, event);
		break;
	case EVENT_GPU_QUEUE:
		live->gpu_ns = event->time_ns;
		clients_note(&live->clients, event, true);
		/* fall through */
	case EVENT_GPU_RESPONSE:
	case EVENT_GPU_BODY:
		display_note(&live->display, &live->devices, event);
		break;
	case EVENT_DEVICE:
		live->gpu_ns = event->time_ns;
		break;
	case EVENT_LOSS:
	case EVENT_GAP:
		live->waiters.lost_until_ns =
			MAX(live->waiters.lost_until_ns, event->span.until_ns);
		live->waiters.wants_scan = true;
		break;
	default:
		break;
	}
}

/* Adds the facts that depend on the round's own events. */
static void end_round(struct live *live)
{
	uint64_t time_ns = live->watermark_ns;
	bool scan;

	lateness_set_period(&live->lateness,
			    is_idle(live) || !live->devices.count ? IDLE_TICK_NS : BUSY_TIMER_NS);
	display_poll(&live->display, &live->devices, &live->facts, time_ns, false);
	if (!live->sees_threads)
		return;
	clients_poll(&live->clients, &live->devices, &live->facts, time_ns, is_idle(live));
	scan = (live->waiters.wants_scan || !live->config.sched) &&
	       time_ns >= live->clients_scanned_ns + CLIENT_SCAN_EVERY_NS;
	live->clients_scanned_ns = scan ? time_ns : live->clients_scanned_ns;
	waiters_scan_clients(&live->waiters, &live->clients, scan);
	waiters_poll(&live->waiters, &live->clients, &live->devices, &live->facts, time_ns);
}

size_t live_read(struct live *live, struct event *events, size_t room)
{
	uint64_t begin_ns = metatrace_begin(META_MERGE);
	size_t count = merge_read(live->merge, live->limit_ns, events, room);

	if (!count && live->in_round) {
		live->in_round = false;
		end_round(live);
		merge_resume(live->merge);
		count = merge_read(live->merge, live->limit_ns, events, room);
	}
	for (size_t i = 0; i < count; i++)
		note_event(live, &events[i]);
	metatrace_end(META_MERGE, begin_ns);
	return count;
}

const struct catalog *live_catalog(const struct live *live)
{
	return live->events.catalog;
}

unsigned int live_cpu_count(const struct live *live)
{
	return live->reader.cpu_count;
}

void live_fill_pollfds(const struct live *live, struct pollfd *fds)
{
	reader_fill_pollfds(&live->reader, fds);
}

struct live_buffer live_buffer(const struct live *live, unsigned int number)
{
	const struct reader_cpu *cpu = &live->reader.cpus[number];
	uint64_t bytes = cpu->sweep.absent ? 0 : live->instance.buffer_bytes;

	return (struct live_buffer){ bytes, cpu->pages,
				     MIN(cpu->most_round_pages * live->instance.page_size, bytes) };
}

void live_add_fact(struct live *live, struct event fact)
{
	fact.time_ns = live->watermark_ns;
	facts_add(&live->facts, &fact);
	merge_resume(live->merge);
}

void live_add_dated_fact(struct live *live, const struct event *fact)
{
	if (fact->time_ns >= live->watermark_ns)
		facts_add_early(&live->facts, fact);
}

const struct clients *live_clients(const struct live *live)
{
	return &live->clients;
}

struct live_health live_health(const struct live *live)
{
	struct live_health health = { .uring = live->config.uring &&
					       !live->reader.sweeper.ring_error,
				      .read_calls = live->reader.sweeper.calls,
				      .repairs = live->repairs,
				      .unwatched = live->clients.missed + live->waiters.missed,
				      .merge = *merge_counters(live->merge) };

	for (unsigned int cpu = 0; cpu < live->reader.cpu_count; cpu++)
		health.buffer_bytes += live_buffer(live, cpu).bytes;
	return health;
}
