/* Known work for the scheduler. */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/clock.h"
#include "tests/load/jobs/jobs.h"

#define HOG_PRIORITY 50
#define HOG_MAX_S 60

static const char *const hostile_names[] = {
	"say \"hi\" \\ 'x'",
	"<script>&</b>",
	"\033[31mred\033[2J",
	/* The kernel keeps 15 bytes, which ends the name inside the last character. */
	"cut-character-\xe2\x82\xac",
	"a b  c",
	"x:1 [2] ==> y:3",
	"p-1 [000] 1.0:",
	"{a=\"b\"} %s%n",
};

void job_take_name(const char *name)
{
	if (prctl(PR_SET_NAME, name))
		err(1, "cannot take a name");
}

static bool forked_child(void)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "cannot fork");
	return pid == 0;
}

static void wait_for_children(void)
{
	int status;

	while (wait(&status) > 0)
		if (status)
			errx(1, "a child process failed");
}

static void spin_until(uint64_t end_ns)
{
	while (clock_now_ns() < end_ns)
		continue;
}

static void hog_cpu(int cpu, uint64_t start_ns, const struct job_input *input)
{
	uint64_t busy_ns = input->number[0] * NS_PER_MS, period_ns = input->number[1] * NS_PER_MS;
	uint64_t end_ns = start_ns + input->number[2] * NS_PER_S;
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only) ||
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ HOG_PRIORITY }))
		err(1, "cannot take CPU %d at real-time priority", cpu);
	for (uint64_t turn_ns = start_ns; turn_ns < end_ns; turn_ns += period_ns) {
		struct timespec turn = clock_timespec(turn_ns);

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &turn, NULL);
		spin_until(MIN(turn_ns + busy_ns, end_ns));
	}
}

void job_hog(const struct job_input *input)
{
	/* All start together, and late enough that none keeps another from being forked. */
	uint64_t start_ns = clock_now_ns() + 100 * NS_PER_MS;
	cpu_set_t cpus;

	if (!input->number[1] || !input->number[2] || input->number[2] > HOG_MAX_S)
		errx(2, "hog needs a period above 0, and 1 to %d seconds", HOG_MAX_S);
	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		err(1, "cannot list the CPUs");
	job_take_name("hog");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &cpus) && forked_child()) {
			hog_cpu(cpu, start_ns, input);
			_exit(0);
		}
	}
	wait_for_children();
}

void job_forks(const struct job_input *input)
{
	for (unsigned int i = 0; job_continues(i, input->number[0]); i++) {
		if (forked_child())
			_exit(0);
		wait_for_children();
	}
}

static void *do_nothing(void *unused)
{
	return NULL;
}

void job_threads(const struct job_input *input)
{
	for (unsigned int i = 0; job_continues(i, input->number[0]); i++) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL))
			errx(1, "cannot run a thread");
	}
}

void job_names(const struct job_input *input)
{
	for (size_t i = 0; i < ARRAY_SIZE(hostile_names); i++) {
		if (!forked_child())
			continue;
		job_take_name(hostile_names[i]);
		for (unsigned int turn = 0; job_continues(turn, input->number[0]); turn++) {
			spin_until(clock_now_ns() + NS_PER_MS);
			usleep(10000);
		}
		_exit(0);
	}
	wait_for_children();
}
