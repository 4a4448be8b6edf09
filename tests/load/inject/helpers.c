#include "tests/load/inject/helpers.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "shared/clock.h"

#define HOG_PRIORITY 50
#define POLL_US 2000

struct helper {
	char name[16];
	int orders[2], answers[2];
	/* A thread works with @lock held, and is waited for on it. A process answers when done. */
	bool is_thread;
	pthread_mutex_t lock;
	/* To whom it hands a ROUTE_CHAIN fault; the last one does the work. */
	struct helper *next;
};

static struct helper decoder = { "decoder", .is_thread = true, .lock = PTHREAD_MUTEX_INITIALIZER };
static struct helper server = { "asset-server", .next = &decoder };
static struct helper loader = { "asset-loader", .is_thread = true,
				.lock = PTHREAD_MUTEX_INITIALIZER, .next = &server };
static struct helper hog = { .name = "hog" };
/* Causes the faults that come from outside the program, which nobody waits for. */
static struct helper outsider = { .name = "injector" };

/* The drawing thread holds this in a deadlock. */
static pthread_mutex_t scene_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned int outsiders_faults;
static pthread_barrier_t hogs_ready;
static uint64_t hogs_end_ns;

static void send_bytes(int fd, const void *bytes, size_t size)
{
	if (write(fd, bytes, size) < 0)
		err(1, "inject: cannot write to a helper's pipe");
}

static void receive_bytes(int fd, void *bytes, size_t size)
{
	if (TEMP_FAILURE_RETRY(read(fd, bytes, size)) != (ssize_t)size)
		errx(1, "inject: a helper has failed");
}

static void order(struct helper *helper, const struct fault *fault)
{
	send_bytes(helper->orders[1], fault, sizeof(*fault));
}

static void order_and_wait(struct helper *helper, const struct fault *fault)
{
	char answer;

	order(helper, fault);
	receive_bytes(helper->answers[0], &answer, 1);
	if (!helper->is_thread)
		return;
	if (fault->kind == FAULT_POLL)
		while (pthread_mutex_trylock(&helper->lock))
			usleep(POLL_US);
	else
		pthread_mutex_lock(&helper->lock);
	pthread_mutex_unlock(&helper->lock);
}

static void *serve(void *argument)
{
	struct helper *self = argument;
	struct fault fault;

	prctl(PR_SET_NAME, self->name);
	for (;;) {
		receive_bytes(self->orders[0], &fault, sizeof(fault));
		if (self->is_thread) {
			pthread_mutex_lock(&self->lock);
			send_bytes(self->answers[1], "", 1);
		}
		if (fault.kind == FAULT_DEADLOCK)
			pthread_mutex_lock(&scene_lock);
		else if (fault.route == ROUTE_CHAIN && self->next)
			order_and_wait(self->next, &fault);
		else
			fault_cause(&fault);
		if (self->is_thread)
			pthread_mutex_unlock(&self->lock);
		else
			send_bytes(self->answers[1], "", 1);
	}
	return NULL;
}

static void start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, run, argument);
	if (errno)
		err(1, "inject: cannot start a thread");
}

static void open_pipes(struct helper *helper)
{
	if (pipe2(helper->orders, O_CLOEXEC) || pipe2(helper->answers, O_CLOEXEC))
		err(1, "inject: cannot make a pipe");
}

static void start_helper_thread(struct helper *helper)
{
	open_pipes(helper);
	start_thread(serve, helper);
}

/* Returns true in the new process. */
static bool fork_helper(struct helper *helper)
{
	pid_t pid;

	open_pipes(helper);
	pid = fork();
	if (pid < 0)
		err(1, "inject: cannot fork");
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_NAME, helper->name);
		return true;
	}
	/* So that a helper that fails takes the program with it, at the next order. */
	close(helper->orders[0]);
	close(helper->answers[1]);
	return false;
}

static void take_cpu(int cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only) ||
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ HOG_PRIORITY }))
		err(1, "inject: cannot take CPU %d at real-time priority", cpu);
}

static void *follow_first_hog(void *unused)
{
	for (;;) {
		pthread_barrier_wait(&hogs_ready);
		fault_spin_until(hogs_end_ns);
	}
	return NULL;
}

static void serve_as_hog(void)
{
	int cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
	struct fault fault;

	pthread_barrier_init(&hogs_ready, NULL, cpus);
	/* A new thread inherits its CPU and its priority. */
	for (int cpu = 1; cpu < cpus; cpu++) {
		take_cpu(cpu);
		start_thread(follow_first_hog, NULL);
	}
	take_cpu(0);
	for (;;) {
		receive_bytes(hog.orders[0], &fault, sizeof(fault));
		hogs_end_ns = clock_now_ns() + fault.ms * NS_PER_MS;
		pthread_barrier_wait(&hogs_ready);
		fault_cause(&fault);
	}
}

void helpers_start(const char *names)
{
	sscanf(names, "%15s %15s %15s %15s", loader.name, server.name, decoder.name, hog.name);
	if (fork_helper(&hog))
		serve_as_hog();
	if (fork_helper(&outsider))
		serve(&outsider);
	if (fork_helper(&server)) {
		start_helper_thread(&decoder);
		serve(&server);
	}
	start_helper_thread(&loader);
}

static void deadlock(const struct fault *fault)
{
	fault_log(fault->what, fault->ms, clock_now_ns(), getpid(), gettid());
	pthread_mutex_lock(&scene_lock);
	order_and_wait(&loader, fault);
}

void helpers_cause(const struct fault *fault)
{
	bool from_outside = fault->kind == FAULT_STOP || fault->kind == FAULT_HOST ||
			    fault->kind == FAULT_PAUSE || fault->kind == FAULT_FREEZE;

	outsiders_faults += from_outside;
	if (fault->kind == FAULT_HOG)
		order(&hog, fault);
	else if (from_outside)
		order(&outsider, fault);
	else if (fault->kind == FAULT_DEADLOCK)
		deadlock(fault);
	else if (fault->route == ROUTE_SELF && fault->kind != FAULT_POLL)
		fault_cause(fault);
	else
		order_and_wait(fault->route == ROUTE_PROCESS ? &server : &loader, fault);
}

void helpers_finish(void)
{
	char answer;

	for (; outsiders_faults; outsiders_faults--)
		receive_bytes(outsider.answers[0], &answer, 1);
}
