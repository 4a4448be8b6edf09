/* Who holds a mutex, on real threads and glibc's real mutexes. Each case has a process of its own.
 */
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "collector/live/proc.h"
#include "collector/stacks/locks.h"
#include "shared/util.h"

#define THREADS 3

static pthread_mutex_t mutexes[THREADS];
static pthread_barrier_t all_hold;
static void (*script)(int self);
static volatile int32_t *tids; /* shared; each is set just before its thread's last wait */
static pid_t child;

static void *act(void *number)
{
	int self = (int)((pthread_mutex_t *)number - mutexes);

	pthread_mutex_lock(&mutexes[self]);
	pthread_barrier_wait(&all_hold);
	tids[self] = gettid();
	script(self);
	for (;;)
		pause();
	return NULL;
}

static void stop(void)
{
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	munmap((void *)tids, sizeof(int32_t[THREADS]));
}

/* Each thread locks its own mutex, and then follows @what. Returns when none of them runs. */
static void start(void (*what)(int self), const pthread_mutexattr_t *attributes)
{
	tids = mmap(NULL, sizeof(int32_t[THREADS]), PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	script = what;
	child = fork();
	if (!child) {
		pthread_t thread;

		alarm(60);
		pthread_barrier_init(&all_hold, NULL, THREADS);
		for (int i = 0; i < THREADS; i++)
			pthread_mutex_init(&mutexes[i], attributes);
		for (int i = 1; i < THREADS; i++)
			pthread_create(&thread, NULL, act, &mutexes[i]);
		act(mutexes);
	}
	for (int i = 0; i < THREADS; i++)
		while (!tids[i] || proc_status(tids[i]).state == END_RUNNABLE ||
		       proc_status(tids[i]).state == END_BLOCKED)
			usleep(1000);
}

static void two_in_a_circle(int self)
{
	pthread_mutex_lock(&mutexes[self == 1 ? 2 : 1]);
}

static void every_kind_of_mutex_shows_its_circle(void **state)
{
	static const int types[] = { PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE,
				     PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_ADAPTIVE_NP };

	for (size_t i = 0; i < 4 * ARRAY_SIZE(types); i++) {
		pthread_mutexattr_t attributes;
		struct lock_chain chain;

		pthread_mutexattr_init(&attributes);
		pthread_mutexattr_settype(&attributes, types[i / 4]);
		pthread_mutexattr_setrobust(&attributes, i & 1);
		pthread_mutexattr_setpshared(&attributes, !!(i & 2));
		start(two_in_a_circle, &attributes);
		assert_true(locks_follow(&chain, tids[0]));
		assert_true(chain.is_circle);
		assert_int_equal(chain.count, 3);
		for (int at = 0; at < THREADS; at++) {
			assert_int_equal(chain.threads[at].tid, tids[at]);
			assert_int_equal(chain.threads[at].pid, child);
			assert_int_equal(chain.threads[at].owner_tid, tids[at == 1 ? 2 : 1]);
			assert_true(sleeper_may_want_mutex(tids[at]));
		}
		stop();
	}
}

static void each_waits_for_the_next(int self)
{
	if (self < THREADS - 1)
		pthread_mutex_lock(&mutexes[self + 1]);
}

static void a_chain_ends_at_a_holder_that_sleeps(void **state)
{
	for (int inherits = 0; inherits < 2; inherits++) {
		pthread_mutexattr_t attributes;
		struct lock_chain chain;

		pthread_mutexattr_init(&attributes);
		pthread_mutexattr_setprotocol(&attributes,
					      inherits ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
		start(each_waits_for_the_next, &attributes);
		assert_true(locks_follow(&chain, tids[0]));
		assert_false(chain.is_circle);
		assert_int_equal(chain.count, 3);
		assert_int_equal(chain.threads[2].tid, tids[2]);
		assert_int_equal(chain.threads[2].owner_tid, 0);
		stop();
	}
}

/* What pthread_mutex_lock() does in a glibc that was built for Linux 5.14 or later. */
static void each_waits_with_lock_pi2(int self)
{
	if (self < THREADS - 1)
		syscall(SYS_futex, &mutexes[self + 1],
			FUTEX_LOCK_PI2_PRIVATE | FUTEX_CLOCK_REALTIME, 0, NULL);
}

static void a_wait_with_lock_pi2_has_a_holder(void **state)
{
	pthread_mutexattr_t attributes;
	struct lock_chain chain;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	start(each_waits_with_lock_pi2, &attributes);
	assert_true(locks_follow(&chain, tids[0]));
	assert_int_equal(chain.threads[0].owner_tid, tids[1]);
	stop();
}

static void on_a_condition(int self)
{
	static pthread_cond_t condition[THREADS];

	pthread_cond_wait(&condition[self], &mutexes[self]);
}

static void on_a_semaphore(int self)
{
	sem_t semaphore;

	sem_init(&semaphore, 0, 0);
	sem_wait(&semaphore);
}

static void in_a_circle_with_timeouts(int self)
{
	pthread_mutex_timedlock(&mutexes[(self + 1) % THREADS],
				&(struct timespec){ time(NULL) + 600, 0 });
}

/* A lock of some other library, beside a word that happens to be a thread's id. */
static void on_a_futex_beside_an_id(int self)
{
	int32_t words[sizeof(pthread_mutex_t) / sizeof(int32_t)] = { 2, 0, getpid() };

	syscall(SYS_futex, words, FUTEX_WAIT_PRIVATE, 2, NULL);
}

static void on_a_holder_that_has_exited(int self)
{
	if (self == THREADS - 1)
		syscall(SYS_exit, 0);
	pthread_mutex_lock(&mutexes[THREADS - 1]);
}

/* As after a fork, which copies the mutexes that the parent's threads hold. */
static void on_a_holder_in_another_process(int self)
{
	mutexes[self].__data.__owner = getppid();
	pthread_mutex_lock(&mutexes[self]);
}

static void other_waits_have_no_holder(void **state)
{
	static void (*const scripts[])(int self) = { on_a_condition,
						     on_a_semaphore,
						     in_a_circle_with_timeouts,
						     on_a_futex_beside_an_id,
						     on_a_holder_that_has_exited,
						     on_a_holder_in_another_process };

	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++) {
		struct lock_chain chain;

		start(scripts[i], NULL);
		while (scripts[i] == on_a_holder_that_has_exited &&
		       proc_status(tids[THREADS - 1]).pid)
			usleep(1000);
		assert_true(sleeper_may_want_mutex(tids[0]));
		for (int at = 0; at < THREADS; at++)
			assert_false(locks_follow(&chain, tids[at]));
		stop();
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_mutex_shows_its_circle),
		cmocka_unit_test(a_chain_ends_at_a_holder_that_sleeps),
		cmocka_unit_test(a_wait_with_lock_pi2_has_a_holder),
		cmocka_unit_test(other_waits_have_no_holder),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
