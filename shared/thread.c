#include "shared/thread.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* About a tenth of a contested CPU. With less, a CPU hog would silence the reports about it. */
#define NICER_BY 10

pthread_t thread_start(const char *name, void *(*serve)(void *context), void *context)
{
	pthread_t thread;
	int error = pthread_create(&thread, NULL, serve, context);

	if (error) {
		/* Printed directly, because other messages may go through a thread. */
		fprintf(stderr,
			"vgpumon: cannot start a thread: %s; "
			"allow more tasks (pids.max, ulimit -u) or memory\n",
			strerror(error));
		exit(1);
	}
	pthread_setname_np(thread, name);
	return thread;
}

void thread_keep_apart(pthread_t thread)
{
	int cpu = sched_getcpu();
	cpu_set_t cpus;

	if (cpu < 0 || sched_getaffinity(0, sizeof(cpus), &cpus))
		return;
	CPU_CLR((size_t)cpu, &cpus);
	pthread_setaffinity_np(thread, sizeof(cpus), &cpus);
}

void thread_give_way(void)
{
	/* A batch thread preempts nobody when it wakes. On Linux both calls are for one thread. */
	sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICER_BY);
}
