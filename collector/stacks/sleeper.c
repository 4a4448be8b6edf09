#include "collector/stacks/sleeper.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "collector/live/proc.h"
#include "collector/live/sysfile.h"

#define SMALLEST_PAGE 4096

/* From glibc's nptl: the value of a lock that has waiters, and the bits of a mutex's kind. */
#define LOCK_CONTENDED 2
#define KIND_ROBUST 16
#define KIND_INHERITS 32
#define KIND_BITS 0x3b3 /* those, the type, sharing between processes, and elision */

/* /proc/TID/syscall is "running", or these; but only -1, SP and PC outside a system call. */
enum {
	CALL_NUMBER,
	CALL_ADDRESS,
	CALL_OPERATION,
	CALL_VALUE,
	CALL_TIMEOUT,
	CALL_WORDS = 9
};

static size_t read_call(int32_t tid, uint64_t words[CALL_WORDS])
{
	char text[256], *at = text, *end;
	size_t count = 0;

	sysfile_read(text, sizeof(text), THREAD_PATH "syscall", tid, tid);
	for (; count < CALL_WORDS; count++, at = end) {
		words[count] = strtoull(at, &end, 0);
		if (end == at)
			break;
	}
	return count;
}

/* A part that cannot be read spoils its whole iovec, so there is one for each page. */
static size_t read_memory(int32_t tid, uint64_t address, void *to, size_t size)
{
	struct iovec parts[SAMPLE_STACK_BYTES / SMALLEST_PAGE + 1];
	size_t count = 0;
	ssize_t done;

	for (uint64_t at = address; at - address < size; at += parts[count++].iov_len)
		parts[count] = (struct iovec){ (void *)(uintptr_t)at, /* NOLINT */
					       MIN(SMALLEST_PAGE - at % SMALLEST_PAGE,
						   size - (at - address)) };
	done = process_vm_readv(tid, &(struct iovec){ to, size }, 1, parts, count, 0);
	return (size_t)MAX(done, 0);
}

/*
 * The owner's id, as the process knows it. glibc waits for a mutex with FUTEX_WAIT or
 * FUTEX_LOCK_PI(2), and for a condition variable, a semaphore or a thread's end with
 * FUTEX_WAIT_BITSET. Other code uses the first two as well, so every member must fit a held mutex.
 */
static int32_t read_owner(int32_t tid, const uint64_t call[CALL_WORDS])
{
	int operation = (int)call[CALL_OPERATION] & FUTEX_CMD_MASK;
	struct __pthread_mutex_s mutex;
	bool held;

	if (call[CALL_NUMBER] != SYS_futex || call[CALL_TIMEOUT] ||
	    (operation != FUTEX_WAIT && operation != FUTEX_LOCK_PI &&
	     operation != FUTEX_LOCK_PI2) ||
	    read_memory(tid, call[CALL_ADDRESS], &mutex, sizeof(mutex)) != sizeof(mutex) ||
	    mutex.__kind & ~KIND_BITS || !mutex.__nusers)
		return 0;
	if (mutex.__kind & (KIND_ROBUST | KIND_INHERITS))
		held = (mutex.__lock & FUTEX_TID_MASK) == mutex.__owner;
	else
		held = mutex.__lock == LOCK_CONTENDED && !mutex.__list.__next &&
		       !mutex.__list.__prev &&
		       !mutex.__count == ((mutex.__kind & 3) != PTHREAD_MUTEX_RECURSIVE);
	if (operation == FUTEX_WAIT)
		held &= mutex.__lock == (int)call[CALL_VALUE];
	return held ? mutex.__owner : 0;
}

/* A thread's id in its own PID namespace, which is the last on that line. 0 if @pid lacks it. */
static int32_t inner_id(int32_t pid, int32_t tid)
{
	char text[8192], *line;

	sysfile_read(text, sizeof(text), THREAD_PATH "status", pid, tid);
	line = strstr(text, "\nNSpid:\t");
	if (!line)
		return text[0] ? tid : 0;
	*strchrnul(line + 1, '\n') = '\0';
	return (int32_t)strtol(strrchr(line, '\t'), NULL, 10);
}

/* The thread of @pid that calls itself @id, or 0: the owner may have exited, or be a parent's. */
static int32_t find_thread(int32_t pid, int32_t id)
{
	int32_t tid, found = 0;
	DIR *threads;

	if (id <= 0 || inner_id(pid, id) == id)
		return MAX(id, 0);
	threads = proc_open(pid, "task");
	while ((tid = proc_next_id(threads)))
		if (!found && inner_id(pid, tid) == id)
			found = tid;
	return found;
}

static bool is_asleep(struct proc_status status)
{
	return status.state == END_SLEEPING || status.state == END_BLOCKED ||
	       status.state == END_STOPPED;
}

bool sleeper_read(struct sleeper *sleeper, int32_t tid)
{
	struct proc_status status = proc_status(tid);
	uint64_t call[CALL_WORDS];

	*sleeper = (struct sleeper){ .tid = tid, .pid = status.pid, .sleeps = status.sleeps };
	if (status.state == END_SLEEPING && read_call(tid, call) == CALL_WORDS)
		sleeper->owner_tid = find_thread(status.pid, read_owner(tid, call));
	return is_asleep(status);
}

bool sleeper_is_unchanged(const struct sleeper *sleeper)
{
	struct proc_status status = proc_status(sleeper->tid);

	return is_asleep(status) && status.sleeps == sleeper->sleeps;
}

bool sleeper_may_want_mutex(int32_t tid)
{
	char function[64];

	proc_wchan(tid, function, sizeof(function));
	return !function[0] || strstr(function, "futex") || strstr(function, "mutex");
}

bool sleeper_copy(const struct sleeper *sleeper, struct user_state *user)
{
	uint64_t call[CALL_WORDS];
	size_t count = read_call(sleeper->tid, call);

	if (count < 3)
		return false;
	user->pc = call[count - 1];
	user->registers[SAMPLE_SP] = call[count - 2];
	user->known = 1U << SAMPLE_SP;
	user->stack_bytes = (uint32_t)read_memory(sleeper->tid, call[count - 2], user->stack,
						  sizeof(user->stack));
	return sleeper_is_unchanged(sleeper);
}

/* Lines are "[<0>] name+0x1a/0x90". One that the kernel cannot name has an address instead. */
size_t sleeper_kernel_frames(int32_t tid, struct stack_frame frames[SAMPLE_KERNEL_DEPTH])
{
	char text[4096];
	size_t count = 0;

	sysfile_read(text, sizeof(text), THREAD_PATH "stack", tid, tid);
	for (const char *at = text; count < SAMPLE_KERNEL_DEPTH && (at = strstr(at, ">] "));) {
		size_t length = strcspn(at += strlen(">] "), "+\n");

		frames[count] = (struct stack_frame){ .file = STACK_KERNEL_FILE };
		if (at[length] == '+')
			memcpy(frames[count].function, at,
			       MIN(length, sizeof(frames->function) - 1));
		count++;
	}
	return count;
}
