#include "collector/stacks/processes.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/clock.h"

#define BUSY_SAMPLES 3
#define BUSY_MAX 16
/* A read takes up to a millisecond, and holds up the process's own calls of mmap(). */
#define READS_PER_LOOK 4
#define REREAD_NS (5 * NS_PER_S)

void processes_forget(struct processes *processes)
{
	for (size_t i = 0; i < PROCESSES_MAX; i++)
		free(processes->maps[i]);
	memset(processes, 0, sizeof(*processes));
}

bool processes_match(const struct processes *processes, const struct maps *maps, uint64_t time_ns)
{
	for (size_t i = 0; i < MIN(processes->exec_count, PROCESSES_EXECS); i++)
		if (processes->execs[i].pid == maps->pid &&
		    (processes->execs[i].time_ns < time_ns) !=
			    (processes->execs[i].time_ns < maps->read_ns))
			return false;
	return true;
}

/* The place that has @pid; or else an empty one, or the oldest. */
static struct maps **place_for(struct processes *processes, int32_t pid)
{
	struct maps **oldest = processes->maps;

	for (struct maps **place = oldest; place < processes->maps + PROCESSES_MAX; place++) {
		if (*place && (*place)->pid == pid)
			return place;
		if (*oldest && (!*place || (*place)->read_ns < (*oldest)->read_ns))
			oldest = place;
	}
	return oldest;
}

static const struct maps *find(struct processes *processes, int32_t pid, uint64_t time_ns)
{
	const struct maps *maps = *place_for(processes, pid);

	return maps && maps->pid == pid && time_ns < maps->read_ns + 2 * REREAD_NS &&
			       processes_match(processes, maps, time_ns) ?
		       maps :
		       NULL;
}

static void keep(struct processes *processes, struct maps *maps)
{
	struct maps **place = maps ? place_for(processes, maps->pid) : NULL;

	if (!place)
		return;
	free(*place);
	*place = maps;
}

struct busy {
	struct ring_record newest;
	unsigned int samples;
};

/* Notes the execs, and counts the samples of each process. Returns the number of processes. */
static size_t take_news(struct processes *processes, const struct rings *rings,
			struct busy busy[BUSY_MAX])
{
	uint64_t from_ns = processes->looked_ns;
	struct ring_cursor cursor = { 0 };
	struct ring_record record;
	size_t count = 0;

	/* A record is stamped a moment before it can be read. To see one twice does no harm. */
	processes->looked_ns = clock_now_ns() - NS_PER_MS;
	while (rings_next(rings, &cursor, from_ns, &record)) {
		size_t i = 0;

		if (record.is_exec) {
			i = processes->exec_count++ % PROCESSES_EXECS;
			processes->execs[i].time_ns = record.time_ns;
			processes->execs[i].pid = record.pid;
			continue;
		}
		while (i < count && busy[i].newest.pid != record.pid)
			i++;
		if (!record.pc || i == BUSY_MAX)
			continue;
		if (i == count)
			busy[count++] = (struct busy){ .newest = record };
		busy[i].samples++;
	}
	return count;
}

void processes_look(struct processes *processes, const struct rings *rings)
{
	struct busy busy[BUSY_MAX];
	size_t count = take_news(processes, rings, busy), reads = 0;

	for (size_t i = 0; i < count && reads < READS_PER_LOOK; i++) {
		const struct ring_record *sample = &busy[i].newest;
		const struct maps *maps = find(processes, sample->pid, sample->time_ns);

		if (busy[i].samples < BUSY_SAMPLES || sample->pid == getpid() ||
		    (maps && sample->time_ns < maps->read_ns + REREAD_NS &&
		     maps_find(maps, sample->pc)))
			continue;
		keep(processes, maps_read(sample->pid));
		reads++;
	}
}

const struct maps *processes_maps(struct processes *processes, const struct rings *rings,
				  int32_t pid, uint64_t time_ns)
{
	struct maps *fresh;

	processes_look(processes, rings);
	fresh = maps_read(pid);
	if (fresh && processes_match(processes, fresh, time_ns))
		keep(processes, fresh);
	else
		free(fresh);
	return find(processes, pid, time_ns);
}
