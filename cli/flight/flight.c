#include "cli/flight/flight.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/flight/flight_save.h"
#include "cli/output/directory.h"
#include "cli/output/file.h"
#include "cli/output/paths.h"
#include "cli/sudo.h"
#include "collector/live/facts.h"
#include "shared/clock.h"

/* Longer than BETWEEN_SAVES_NS, so a delayed save still has the seconds before its trigger. */
#define KEEP_NS (15 * NS_PER_S)
#define KEEP_MAX_BYTES (32 * MIB)
#define BEFORE_TRIGGER_NS (3 * NS_PER_S)
/* A shorter freeze at the very start of a recording is not what it was saved for. */
#define LONG_FREEZE_NS NS_PER_S
#define AFTER_TRIGGER_NS NS_PER_S
#define BETWEEN_SAVES_NS (10 * NS_PER_S)

struct flight_job {
	struct job job;
	struct flight *flight;
	struct flight_save save;
};

/*
 * Whoever can write the parent may have put a link or another directory in the new one's place
 * already. An empty directory is no loss, since they could have replaced it with their own.
 */
static void give_directory(int parent_fd, const char *name)
{
	DIR *directory =
		fdopendir(openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
	unsigned int entries = 0;

	if (!directory)
		return;
	while (entries <= 2 && readdir(directory))
		entries++;
	if (entries <= 2) /* "." and ".." */
		sudo_give(dirfd(directory));
	closedir(directory);
}

/* Returns 1 if it was made, 0 if it was there, or -errno. */
static int make_directory(const char *directory)
{
	char *path = memory_check(strdup(directory));
	const char *name;
	int parent_fd, result;

	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
		path[--length] = '\0';
	result = parent_fd = directory_open_parent(path, &name);
	if (parent_fd >= 0) {
		result = mkdirat(parent_fd, *name ? name : ".", 0755) ? -errno : 1;
		if (result > 0)
			give_directory(parent_fd, name);
		close(parent_fd);
	}
	free(path);
	return result == -EEXIST ? 0 : result;
}

/* Its owner could remove the recordings, or put others in their place. */
static bool is_a_strangers(int fd)
{
	struct sudo_user user = { 0 };
	struct stat status;

	sudo_find_user(&user);
	return fstat(fd, &status) ||
	       (status.st_uid && status.st_uid != geteuid() && status.st_uid != user.uid);
}

int flight_prepare(const char *directory, struct problem *problem)
{
	int made = make_directory(directory), fd = made < 0 ? made : directory_open(directory);
	bool refused = fd >= 0 && !made && is_a_strangers(fd);
	char *path;
	int error;

	if (fd == -ENOTDIR)
		return problem_set(
			problem, fd,
			"--flight needs a directory, and %s is not one; choose another path",
			directory);
	if (fd < 0)
		return output_problem(directory, fd, problem);
	close(fd);
	if (refused)
		return problem_set(problem, -EPERM,
				   "%s belongs to another user, who could tamper with the "
				   "recordings; choose a directory of your own, or a new one",
				   directory);
	path = paths_stamped(directory, "vgpumon-flight", ".dat");
	error = output_check(path, problem);
	free(path);
	return error;
}

void flight_init(struct flight *flight, const char *directory, const struct catalog *catalog,
		 const struct analysis *analysis, unsigned int streams, const char *kernel)
{
	*flight = (struct flight){ .directory = directory,
				   .kernel = kernel,
				   .catalog = catalog,
				   .analysis = analysis,
				   .streams = streams,
				   .io_worker = io_worker_new("vgpumon-flight", 1) };
}

void flight_exit(struct flight *flight)
{
	io_worker_free(flight->io_worker);
	kept_pages_clear(&flight->pages);
}

static void drop_oldest(struct flight *flight)
{
	uint64_t dropped_ns =
		kept_page_last_ns(flight->pages.first, catalog_layout(flight->catalog));

	flight->whole_from_ns = MAX(flight->whole_from_ns, dropped_ns + !!dropped_ns);
	kept_pages_drop_first(&flight->pages);
	/* Under heavy load, save early, before the trigger's own pages are dropped. */
	if (flight->save_ns && flight->whole_from_ns + BEFORE_TRIGGER_NS > flight->trigger_ns)
		flight->save_ns = MIN(flight->save_ns, flight->trigger_ns);
}

void flight_add(struct flight *flight, unsigned int stream, const void *page)
{
	kept_pages_add(&flight->pages, catalog_layout(flight->catalog), stream, page)->kept_ns =
		clock_now_ns();
	while (flight->pages.bytes > KEEP_MAX_BYTES)
		drop_oldest(flight);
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

struct freeze_search {
	uint64_t from_ns, until_ns; /* it must have begun no earlier, and lasted until then */
	uint64_t start_ns; /* the earliest so far, or UNKNOWN */
};

static void consider(struct freeze_search *search, uint64_t start_ns, uint64_t end_ns)
{
	if (start_ns && start_ns >= search->from_ns && end_ns >= search->until_ns &&
	    end_ns >= start_ns + LONG_FREEZE_NS)
		search->start_ns = MIN(search->start_ns, start_ns);
}

/* The start of the first long freeze from @from_ns on that lasts to @until_ns; or UNKNOWN. */
static uint64_t find_freeze(const struct analysis *analysis, uint64_t from_ns, uint64_t until_ns)
{
	const struct hitches *hitches = &analysis->hitches;
	struct freeze_search search = { from_ns, until_ns, UNKNOWN };

	for (unsigned int i = 0; i < hitches->current_count; i++)
		consider(&search, hitches->current[i].start_ns, hitch_end_ns(&hitches->current[i]));
	for (unsigned int i = 0; i < hitches->store.kept; i++)
		consider(&search, hitches->store.longest[i]->start_ns,
			 hitch_end_ns(hitches->store.longest[i]));
	for (const struct finding *finding = analysis->rules.findings; finding;
	     finding = finding->hh.next)
		if (finding->key.rule == RULE_HOST_STALL || finding->key.rule == RULE_GUEST_STALL)
			consider(&search, finding->latest.occurrence.since_ns, finding->last_ns);
	return search.start_ns;
}

/* With no frame before it, a freeze would pass for a screen that nobody drew on. */
static void drop_old_pages(struct flight *flight, uint64_t now_ns)
{
	uint64_t from_ns = excess(now_ns, KEEP_NS);
	uint64_t freeze_ns = find_freeze(flight->analysis, flight->whole_from_ns, from_ns);

	from_ns = MIN(from_ns, excess(freeze_ns, BEFORE_TRIGGER_NS));
	while (flight->pages.first && flight->pages.first->kept_ns < from_ns)
		drop_oldest(flight);
}

bool flight_is_due(struct flight *flight, uint64_t now_ns)
{
	if (flight->pages.first)
		drop_old_pages(flight, now_ns);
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

static void add_probes(struct facts *facts, const struct analysis *analysis, uint64_t time_ns)
{
	const struct gpu *gpu = &analysis->trackers.gpu;
	struct event fact = { .time_ns = time_ns,
			      .kind = EVENT_PROBE,
			      .probe.installed = gpu->probed };

	memcpy(fact.probe.reason, gpu->unprobed_reason, FACT_TEXT_SIZE);
	facts_add(facts, &fact);
	fact.kind = EVENT_INPUT_PROBE;
	fact.probe = (struct event_probe){ .installed = analysis->hitches.traces_input };
	facts_add(facts, &fact);
	fact.kind = EVENT_STACK_PROBE;
	fact.probe = analysis->stacks.sampling;
	facts_add(facts, &fact);
}

/* The facts from the start of the run have been dropped, so rebuild them from the analysis. */
static void make_preamble(const struct flight *flight, struct kept_pages *pages)
{
	const struct trackers *trackers = &flight->analysis->trackers;
	const struct timeline *timeline = &trackers->timeline;
	const struct gpu *gpu = &trackers->gpu;
	uint64_t time_ns = flight->whole_from_ns;
	struct facts facts;
	const void *page;

	facts_init(&facts, flight->catalog);
	facts_add(&facts,
		  &(struct event){
			  .time_ns = time_ns,
			  .tid = trackers->tasks.monitor_pid,
			  .kind = EVENT_START,
			  .start = { timeline->wall_start_ns + (time_ns - timeline->start_ns),
				     flight->streams - 1, trackers->sched.traced } });
	add_probes(&facts, flight->analysis, time_ns);
	add_threads(&facts, trackers->tasks.exited, time_ns);
	add_threads(&facts, trackers->tasks.living, time_ns);
	for (unsigned int i = 0; i < gpu->device_count; i++)
		add_device(&facts, gpu->devices[i], time_ns);
	if (find_freeze(flight->analysis, 0, time_ns) < time_ns)
		facts_add(&facts,
			  &(struct event){
				  .time_ns = time_ns,
				  .kind = EVENT_GAP,
				  .span = { .until_ns = time_ns + NS_PER_MS,
					    .reason = "this recording begins inside a freeze" } });
	while ((page = facts_next(&facts)))
		kept_pages_add(pages, catalog_layout(flight->catalog), flight->streams - 1, page);
}

static void run_save(struct job *job)
{
	struct flight_job *work = (struct flight_job *)job;

	if (flight_save_write(&work->save))
		work->flight->failed = true;
}

void flight_save(struct flight *flight, json_t *snapshot)
{
	const struct trackers *trackers = &flight->analysis->trackers;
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
		make_preamble(flight, &work->save.preamble);
	kept_pages_copy(&work->save.pages, &flight->pages);
	flight->save_ns = 0;
	flight->saved_ns = trackers->timeline.now_ns;
	io_worker_submit(flight->io_worker, &work->job);
}
