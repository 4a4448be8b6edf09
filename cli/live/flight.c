#include "cli/live/flight.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/live/flight_save.h"
#include "cli/output/file.h"
#include "cli/output/reports.h"
#include "collector/live/facts.h"
#include "shared/clock.h"

/* Longer than BETWEEN_SAVES_NS, so a delayed save still has the seconds before its trigger. */
#define KEEP_NS (15 * NS_PER_S)
#define KEEP_MAX_BYTES (32 * MIB)
#define BEFORE_TRIGGER_NS (3 * NS_PER_S)
#define AFTER_TRIGGER_NS NS_PER_S
#define BETWEEN_SAVES_NS (10 * NS_PER_S)

struct flight_job {
	struct job job;
	struct flight *flight;
	struct flight_save save;
};

int flight_prepare(const char *directory, struct problem *problem)
{
	char *path;
	int error;

	if (mkdir(directory, 0755) && errno != EEXIST)
		return output_problem(directory, -errno, problem);
	if (!output_is_directory(directory))
		return problem_set(
			problem, -ENOTDIR,
			"--flight needs a directory, and %s is not one; choose another path",
			directory);
	path = reports_stamped_path(directory, "vgpumon-flight", ".dat");
	error = output_check(path, problem);
	free(path);
	return error;
}

void flight_init(struct flight *flight, const char *directory, const struct catalog *catalog,
		 unsigned int streams, const char *kernel)
{
	*flight = (struct flight){ .directory = directory,
				   .kernel = kernel,
				   .catalog = catalog,
				   .streams = streams,
				   .io_worker = io_worker_new("vgpumon-flight", 1) };
}

void flight_exit(struct flight *flight)
{
	io_worker_free(flight->io_worker);
	kept_pages_clear(&flight->pages);
}

void flight_add(struct flight *flight, unsigned int stream, const void *page)
{
	const struct page_layout *layout = catalog_layout(flight->catalog);
	struct kept_pages *pages = &flight->pages;
	uint64_t now_ns = clock_now_ns();

	kept_pages_add(pages, layout, stream, page)->kept_ns = now_ns;
	while (pages->bytes > KEEP_MAX_BYTES || now_ns - pages->first->kept_ns > KEEP_NS) {
		uint64_t dropped_ns = kept_page_last_ns(pages->first, layout);

		flight->whole_from_ns = MAX(flight->whole_from_ns, dropped_ns + !!dropped_ns);
		kept_pages_drop_first(pages);
		/* Under heavy load, save early, before the trigger's own pages are dropped. */
		if (flight->save_ns &&
		    flight->whole_from_ns + BEFORE_TRIGGER_NS > flight->trigger_ns)
			flight->save_ns = MIN(flight->save_ns, flight->trigger_ns);
	}
}

void flight_trigger(struct flight *flight, uint64_t now_ns, bool asked)
{
	uint64_t save_ns = now_ns + AFTER_TRIGGER_NS;

	if (!flight->save_ns)
		flight->trigger_ns = now_ns;
	if (!asked && flight->saved_ns)
		save_ns = MAX(save_ns, flight->saved_ns + BETWEEN_SAVES_NS);
	flight->save_ns = flight->save_ns ? MIN(flight->save_ns, save_ns) : save_ns;
}

bool flight_is_due(struct flight *flight, uint64_t now_ns)
{
	return flight->save_ns && now_ns >= flight->save_ns && io_worker_is_idle(flight->io_worker);
}

static void add_threads(struct facts *facts, const struct task *list, uint64_t time_ns)
{
	for (const struct task *task = list; task; task = task->next) {
		struct event fact = task_as_event(task, time_ns);

		facts_add(facts, &fact);
	}
}

static void add_device(struct facts *facts, const struct device *device, uint64_t time_ns)
{
	struct event fact = { .time_ns = time_ns, .kind = EVENT_MASTER, .master = device->master };

	fact.master.device = device->number;
	facts_add(facts, &fact);
	fact.kind = EVENT_FEATURES;
	fact.features =
		(struct event_features){ device->features, device->capsets, device->number };
	if (device->has_features)
		facts_add(facts, &fact);
	fact.kind = EVENT_DISPLAY;
	for (uint32_t i = 0; i < GPU_SCANOUTS; i++) {
		fact.display =
			(struct event_display){ device->number, i, device->frames.refresh_mhz[i] };
		if (fact.display.refresh_mhz)
			facts_add(facts, &fact);
	}
}

/* The facts from the start of the run have been dropped, so rebuild them from the trackers. */
static void make_preamble(const struct flight *flight, const struct trackers *trackers,
			  struct kept_pages *pages)
{
	const struct timeline *timeline = &trackers->timeline;
	const struct gpu *gpu = &trackers->gpu;
	uint64_t time_ns = flight->whole_from_ns;
	struct event probe = { .time_ns = time_ns,
			       .kind = EVENT_PROBE,
			       .probe.installed = gpu->probed };
	struct facts facts;
	const void *page;

	facts_init(&facts, flight->catalog);
	facts_add(&facts,
		  &(struct event){
			  .time_ns = time_ns,
			  .kind = EVENT_START,
			  .start = { timeline->wall_start_ns + (time_ns - timeline->start_ns),
				     flight->streams - 1, trackers->sched.traced } });
	memcpy(probe.probe.reason, gpu->unprobed_reason, FACT_TEXT_SIZE);
	facts_add(&facts, &probe);
	add_threads(&facts, trackers->tasks.exited, time_ns);
	add_threads(&facts, trackers->tasks.living, time_ns);
	for (unsigned int i = 0; i < gpu->device_count; i++)
		add_device(&facts, gpu->devices[i], time_ns);
	while ((page = facts_next(&facts)))
		kept_pages_add(pages, catalog_layout(flight->catalog), flight->streams - 1, page);
}

static void run_save(struct job *job)
{
	struct flight_job *work = (struct flight_job *)job;

	if (flight_save_write(&work->save))
		work->flight->failed = true;
}

void flight_save(struct flight *flight, const struct trackers *trackers, json_t *snapshot)
{
	struct flight_job *work = memory_zeroed(1, sizeof(*work));

	*work = (struct flight_job){ .job.run = run_save,
				     .flight = flight,
				     .save = { .directory = flight->directory,
					       .kernel = flight->kernel,
					       .catalog = catalog_copy(flight->catalog),
					       .streams = flight->streams,
					       .from_ns = flight->whole_from_ns,
					       .until_ns = trackers->timeline.now_ns,
					       .snapshot = snapshot } };
	if (flight->whole_from_ns)
		make_preamble(flight, trackers, &work->save.preamble);
	kept_pages_copy(&work->save.pages, &flight->pages);
	flight->save_ns = 0;
	flight->saved_ns = trackers->timeline.now_ns;
	io_worker_submit(flight->io_worker, &work->job);
}
