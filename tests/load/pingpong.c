/*
 * pingpong [N]: two processes on one CPU hand a byte back and forth N times, which makes about
 * 2N context switches. Prints the seconds taken.
 */
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/clock.h"
#include "tests/load/number.h"

static void pin_to_first_cpu(void)
{
	cpu_set_t cpus;
	int first = 0;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		err(1, "cannot list the CPUs");
	while (!CPU_ISSET(first, &cpus))
		first++;
	CPU_ZERO(&cpus);
	CPU_SET(first, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "cannot move to CPU %d", first);
}

static void serve(int fd)
{
	if (write(fd, "", 1) != 1)
		err(1, "cannot write to the other process");
}

static void receive(int fd)
{
	char ball;

	if (read(fd, &ball, 1) != 1)
		errx(1, "the other process has gone");
}

int main(int argc, char **argv)
{
	unsigned int rounds = argc > 1 ? number_parse(argv[1]) : 100000;
	int ping[2], pong[2];
	uint64_t start_ns;
	pid_t child;

	pin_to_first_cpu();
	if (pipe(ping) || pipe(pong))
		err(1, "cannot make a pipe");
	start_ns = clock_now_ns();
	child = fork();
	if (child < 0)
		err(1, "cannot fork");
	/* With the other's writing end closed here, either notices when the other is killed. */
	close(child ? pong[1] : ping[1]);
	while (rounds--) {
		if (child) {
			serve(ping[1]);
			receive(pong[0]);
		} else {
			receive(ping[0]);
			serve(pong[1]);
		}
	}
	if (child && wait(NULL) == child)
		printf("%.3f\n", (double)(clock_now_ns() - start_ns) / NS_PER_S);
	return 0;
}
