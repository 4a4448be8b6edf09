#include "collector/live/tracefs/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/live/sysfile.h"
#include "shared/memory.h"
#include "shared/metatrace.h"

#define BATCHES_MAX_BYTES (2 * MIB)
#define BATCH_MIN_PAGES 4
/* One read for a page, and one to learn that there are no more. */
#define SWEEP_MIN_PAGES 2

/* Every possible CPU has a directory, even one that is absent and may be plugged in later. */
static int open_cpus(struct reader *reader)
{
	const struct instance *instance = reader->events->instance;

	while (reader->cpu_count < CPUS_MAX - 1) {
		unsigned int number = reader->cpu_count;
		int fd = instance_open(instance, O_RDONLY | O_NONBLOCK,
				       "per_cpu/cpu%u/trace_pipe_raw", number);
		int stats_fd;

		if (fd < 0)
			return fd == -ENOENT && number ? 0 : fd;
		stats_fd = instance_open(instance, O_RDONLY, "per_cpu/cpu%u/stats", number);
		reader->cpus =
			memory_resize(reader->cpus, ++reader->cpu_count, sizeof(*reader->cpus));
		reader->cpus[number] =
			(struct reader_cpu){ .sweep = { .fd = fd, .wanted = SWEEP_MIN_PAGES },
					     .stats_fd = stats_fd };
		if (stats_fd < 0)
			return stats_fd;
	}
	return -E2BIG;
}

int reader_init(struct reader *reader, struct events *events, bool want_ring,
		struct problem *problem)
{
	size_t page_size = events->instance->page_size;
	int error;

	*reader = (struct reader){ .events = events };
	error = open_cpus(reader);
	if (error == -E2BIG)
		return problem_set(
			problem, error,
			"this kernel allows for %d CPUs or more; boot it with a lower nr_cpus=",
			CPUS_MAX - 1);
	if (error)
		return problem_set(problem, error,
				   "cannot open the trace buffers: %s; check the limit on open "
				   "files, and the memory",
				   strerror(-error));
	reader->batch_pages = (unsigned int)MAX(
		MIN(BATCHES_MAX_BYTES / page_size / reader->cpu_count, SWEEP_PAGES_MAX),
		BATCH_MIN_PAGES);
	for (unsigned int i = 0; i < reader->cpu_count; i++)
		reader->cpus[i].sweep.memory = memory_resize(NULL, reader->batch_pages, page_size);
	sweeper_init(&reader->sweeper, page_size, want_ring, reader->cpus[0].sweep.fd);
	return 0;
}

void reader_close(struct reader *reader)
{
	sweeper_exit(&reader->sweeper);
	for (struct reader_cpu *cpu = reader->cpus; cpu && cpu < reader->cpus + reader->cpu_count;
	     cpu++) {
		close(cpu->sweep.fd);
		if (cpu->stats_fd >= 0)
			close(cpu->stats_fd);
	}
}

void reader_exit(struct reader *reader)
{
	for (unsigned int i = 0; i < reader->cpu_count; i++)
		free(reader->cpus[i].sweep.memory);
	free(reader->cpus);
}

void reader_fill_pollfds(const struct reader *reader, struct pollfd *fds)
{
	/* A CPU with no buffer would make every poll return at once, with an error. */
	for (unsigned int i = 0; i < reader->cpu_count; i++)
		fds[i] = (struct pollfd){ reader->cpus[i].sweep.absent ? -1 :
									 reader->cpus[i].sweep.fd,
					  POLLIN, 0 };
}

static uint8_t *page_at(const struct reader *reader, const struct reader_cpu *cpu, unsigned int at)
{
	return cpu->sweep.memory + at * reader->sweeper.page_size;
}

/* Sorts a sweep's pages by time: a read that had to wait gets a later page than those after it. */
static void take_batch(struct reader *reader, struct reader_cpu *cpu, uint64_t now_ns)
{
	const struct page_layout *layout = catalog_layout(reader->events->catalog);
	unsigned int filled = (unsigned int)__builtin_popcountll(cpu->sweep.filled);
	uint64_t times_ns[SWEEP_PAGES_MAX];

	reader->error = cpu->sweep.error ?: reader->error;
	cpu->count = cpu->taken = 0;
	for (unsigned int page = 0; page < cpu->sweep.wanted; page++) {
		unsigned int at = cpu->count;
		struct page_walk walk = { 0 };

		if (!(cpu->sweep.filled >> page & 1))
			continue;
		/* A future time means that the clock was changed. It would stall the merge. */
		if (!page_walk_init(&walk, layout, page_at(reader, cpu, page)) &&
		    walk.time_ns > now_ns)
			continue;
		reader->saw_loss |= walk.after_loss;
		events_renumber(reader->events, page_at(reader, cpu, page));
		for (cpu->count++; at && times_ns[at - 1] > walk.time_ns; at--) {
			times_ns[at] = times_ns[at - 1];
			cpu->order[at] = cpu->order[at - 1];
		}
		times_ns[at] = walk.time_ns;
		cpu->order[at] = (uint8_t)page;
	}
	cpu->empty = filled < cpu->sweep.wanted;
	cpu->pages += filled;
	cpu->round_pages += filled;
	cpu->most_round_pages = MAX(cpu->most_round_pages, cpu->round_pages);
	/* An empty read costs as much as a full one, so ask for about as many as last time. */
	cpu->sweep.wanted =
		(unsigned int)MIN(MAX(cpu->round_pages * (cpu->empty ? 1 : 2) + 1, SWEEP_MIN_PAGES),
				  reader->batch_pages);
	metatrace_count(META_PAGES_DRAINED, filled);
}

/* A sweep is the first member of its CPU. */
static void run_sweeps(struct reader *reader, struct sweep **sweeps, size_t count)
{
	uint64_t begin_ns = metatrace_begin(META_CPU_BATCH), now_ns;

	sweeper_run(&reader->sweeper, sweeps, count);
	now_ns = clock_now_ns() + NS_PER_S;
	for (size_t i = 0; i < count; i++)
		take_batch(reader, (struct reader_cpu *)sweeps[i], now_ns);
	metatrace_end(META_CPU_BATCH, begin_ns);
}

void reader_begin_round(struct reader *reader)
{
	struct sweep *sweeps[SWEEP_ENTRIES];
	size_t count = 0, entries = 0;

	for (struct reader_cpu *cpu = reader->cpus; cpu < reader->cpus + reader->cpu_count; cpu++) {
		cpu->empty = false;
		cpu->round_pages = 0;
		if (cpu->in_use || cpu->taken < cpu->count)
			continue;
		if (entries + cpu->sweep.wanted + 1 > SWEEP_ENTRIES) {
			run_sweeps(reader, sweeps, count);
			count = entries = 0;
		}
		sweeps[count++] = &cpu->sweep;
		entries += cpu->sweep.wanted + 1;
	}
	if (count)
		run_sweeps(reader, sweeps, count);
}

const void *reader_next(struct reader *reader, unsigned int number)
{
	struct reader_cpu *cpu = &reader->cpus[number];
	struct sweep *sweep = &cpu->sweep;

	while (cpu->taken == cpu->count && !cpu->empty)
		run_sweeps(reader, &sweep, 1);
	cpu->in_use = cpu->taken < cpu->count;
	return cpu->in_use ? page_at(reader, cpu, cpu->order[cpu->taken++]) : NULL;
}

uint64_t reader_count_lost(struct reader *reader)
{
	uint64_t more = 0;

	for (struct reader_cpu *cpu = reader->cpus; cpu < reader->cpus + reader->cpu_count; cpu++) {
		char stats[512];
		uint64_t lost;

		sysfile_reread(cpu->stats_fd, stats, sizeof(stats));
		lost = sysfile_number(stats, "overrun:") +
		       sysfile_number(stats, "commit overrun:") +
		       sysfile_number(stats, "dropped events:");
		more += excess(lost, cpu->lost);
		cpu->lost = lost;
	}
	reader->saw_loss = false;
	return more;
}

static uint64_t count_read_events(const struct reader_cpu *cpu)
{
	char stats[512];

	sysfile_reread(cpu->stats_fd, stats, sizeof(stats));
	return sysfile_number(stats, "read events:");
}

/* Clearing resets every CPU's counters, so one CPU can tell for all: that with the most pages. */
bool reader_was_cleared(struct reader *reader)
{
	struct reader_cpu *watched = &reader->cpus[reader->watched_cpu], *busiest = watched;
	uint64_t count = count_read_events(watched);
	bool cleared = count < reader->watched_events;

	for (struct reader_cpu *cpu = reader->cpus; cpu < reader->cpus + reader->cpu_count; cpu++) {
		if (cpu->pages > busiest->pages)
			busiest = cpu;
		if (cleared)
			cpu->lost = 0;
	}
	reader->watched_cpu = (unsigned int)(busiest - reader->cpus);
	reader->watched_events = busiest == watched ? count : count_read_events(busiest);
	return cleared;
}
