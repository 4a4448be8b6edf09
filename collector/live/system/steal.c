#include "collector/live/system/steal.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/live/sysfile.h"
#include "shared/memory.h"

/* user, nice, system, idle, iowait, irq, softirq, steal */
#define STEAL_COLUMN 8
#define LINE_MAX_BYTES 256

static size_t text_room(const struct steal *steal)
{
	return (size_t)(steal->cpu_count + 1) * LINE_MAX_BYTES;
}

void steal_init(struct steal *steal, unsigned int cpu_count)
{
	*steal = (struct steal){ .ticks = memory_zeroed(cpu_count, sizeof(uint64_t)),
				 .cpu_count = cpu_count };
	steal->fd = open("/proc/stat", O_RDONLY | O_CLOEXEC);
	steal->text = memory_zeroed(1, text_room(steal));
	for (unsigned int cpu = 0; cpu < cpu_count; cpu++)
		steal->ticks[cpu] = UNKNOWN;
}

void steal_exit(struct steal *steal)
{
	if (steal->text && steal->fd >= 0)
		close(steal->fd);
	free(steal->ticks);
	free(steal->text);
}

static uint64_t steal_column(char *numbers)
{
	uint64_t ticks = 0;

	for (int column = 0; column < STEAL_COLUMN; column++)
		ticks = strtoull(numbers, &numbers, 10);
	return ticks;
}

void steal_poll(struct steal *steal, struct facts *facts, uint64_t time_ns)
{
	uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
	char *line = steal->text;

	if (sysfile_reread(steal->fd, line, text_room(steal)) < (ssize_t)strlen("cpu"))
		return;
	steal->reported = steal_column(line + strlen("cpu"));
	while ((line = strstr(line, "\ncpu"))) {
		unsigned long cpu = strtoul(line + strlen("\ncpu"), &line, 10);
		uint64_t ticks = steal_column(line);

		if (cpu >= steal->cpu_count)
			continue;
		if (steal->reported)
			facts_add(facts,
				  &(struct event){
					  .time_ns = time_ns,
					  .kind = EVENT_STEAL,
					  .steal = { excess(ticks, steal->ticks[cpu]) * tick_ns,
						     (uint32_t)cpu } });
		steal->ticks[cpu] = ticks;
	}
}
