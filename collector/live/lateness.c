#include "collector/live/lateness.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collector/live/sysfile.h"
#include "shared/clock.h"

#define LATE_MIN_NS (100 * NS_PER_MS)

static uint64_t own_time_ns(const struct lateness *lateness)
{
	char text[96], *waited;

	/* The second number is the time spent waiting for a CPU. */
	sysfile_reread(lateness->schedstat_fd, text, sizeof(text));
	waited = strchr(text, ' ');
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) + (waited ? strtoull(waited, NULL, 10) : 0);
}

static uint64_t count_sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return (uint64_t)usage.ru_nvcsw;
}

void lateness_init(struct lateness *lateness, bool sched)
{
	lateness->schedstat_fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
	lateness->sched = sched;
	lateness->own_ns = own_time_ns(lateness);
}

void lateness_exit(struct lateness *lateness)
{
	if (lateness->schedstat_fd >= 0)
		close(lateness->schedstat_fd);
}

void lateness_mark(struct lateness *lateness)
{
	lateness->sleeps = count_sleeps();
}

uint64_t lateness_measure_ns(struct lateness *lateness, uint64_t due_ns, unsigned int sleeps,
			     uint64_t now_ns)
{
	uint64_t before_ns = lateness->own_ns, late_ns;

	lateness->own_ns = own_time_ns(lateness);
	late_ns = excess(now_ns, due_ns + (lateness->own_ns - before_ns));
	if (late_ns < LATE_MIN_NS || (lateness->schedstat_fd < 0 && !lateness->sched))
		return 0;
	/* One sleep more than our timer's means a stop, a frozen cgroup, a lock or swap. */
	return count_sleeps() - lateness->sleeps > sleeps ? 0 : late_ns;
}
