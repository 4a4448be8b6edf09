#include "collector/live/system/lateness.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collector/live/sysfile.h"
#include "shared/clock.h"
#include "shared/thread.h"

/* The calling thread's totals. */
struct usage {
	uint64_t waited_ns; /* for a CPU */
	long sleeps;
};

static struct usage read_usage(int schedstat_fd)
{
	char text[96], *second;
	struct rusage usage;

	sysfile_reread(schedstat_fd, text, sizeof(text));
	second = strchr(text, ' ');
	getrusage(RUSAGE_THREAD, &usage);
	return (struct usage){ second ? strtoull(second, NULL, 10) : 0, usage.ru_nvcsw };
}

static void *serve(void *context)
{
	struct lateness *lateness = context;
	int fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
	struct usage earlier = read_usage(fd);
	uint64_t period_ns, woke_ns = clock_now_ns();

	/* Each lap starts at the time that ended the last, so no pause falls between two. */
	while ((period_ns = lateness->period_ns)) {
		uint64_t due_ns = woke_ns + period_ns, late_ns;
		struct timespec due = clock_timespec(due_ns);
		struct usage before = earlier, usage;
		unsigned int at = lateness->added;
		bool sleeps;

		lateness->due_ns = due_ns;
		sleeps = clock_now_ns() < due_ns;
		if (sleeps)
			sem_clockwait(&lateness->wake, CLOCK_MONOTONIC, &due);
		/* A wait for a CPU around woke_ns may be either lap's, so both leave it out. */
		earlier = read_usage(fd);
		woke_ns = clock_now_ns();
		usage = read_usage(fd);
		late_ns = excess(woke_ns, due_ns + (usage.waited_ns - before.waited_ns));
		/* Any other sleep means a stop signal, a frozen cgroup or a page fault. */
		if (late_ns < LATENESS_MIN_NS || usage.sleeps - before.sleeps > sleeps ||
		    (fd < 0 && !lateness->sched) || at - lateness->taken == LATENESS_QUEUE)
			continue;
		lateness->queue[at % LATENESS_QUEUE].due_ns = due_ns;
		lateness->queue[at % LATENESS_QUEUE].until_ns = due_ns + late_ns;
		lateness->added++;
		lateness->woke_late_ns = woke_ns;
	}
	if (fd >= 0)
		close(fd);
	return NULL;
}

void lateness_start(struct lateness *lateness, uint64_t period_ns, bool sched)
{
	lateness->sched = sched;
	lateness->period_ns = period_ns;
	lateness->due_ns = TIME_MAX_NS;
	sem_init(&lateness->wake, 0, 0);
	lateness->thread = thread_start("vgpumon-timer", serve, lateness);
	lateness->running = true;
	/* A pause is missed if it comes while the thread waits for a CPU. This may be refused. */
	pthread_setschedparam(lateness->thread, SCHED_FIFO,
			      &(struct sched_param){ sched_get_priority_max(SCHED_FIFO) });
}

void lateness_set_period(struct lateness *lateness, uint64_t period_ns)
{
	bool sooner = period_ns < lateness->period_ns;

	lateness->period_ns = period_ns;
	if (sooner)
		sem_post(&lateness->wake);
}

void lateness_stop(struct lateness *lateness)
{
	if (!lateness->running)
		return;
	lateness_set_period(lateness, 0);
	pthread_join(lateness->thread, NULL);
	sem_destroy(&lateness->wake);
	lateness->running = false;
}

bool lateness_is_recent(const struct lateness *lateness, uint64_t since_ns, uint64_t now_ns)
{
	return now_ns >= lateness->due_ns + LATENESS_MIN_NS || lateness->woke_late_ns > since_ns;
}

void lateness_poll(struct lateness *lateness, struct facts *facts, uint64_t time_ns)
{
	for (; lateness->taken != lateness->added; lateness->taken++) {
		unsigned int at = lateness->taken % LATENESS_QUEUE;

		if (lateness->queue[at].due_ns > time_ns)
			return;
		facts_add(facts, &(struct event){ .time_ns = lateness->queue[at].due_ns,
						  .kind = EVENT_LATE,
						  .span.until_ns = lateness->queue[at].until_ns });
	}
}
