/* What /proc says of threads, and of us. Its files take no lock that a hung thread could hold. */
#pragma once

#include <dirent.h>

#include "shared/event.h"

/* A format for the directory of a thread, which takes a pid and a tid. A tid serves as both. */
#define THREAD_PATH "/proc/%d/task/%d/"

struct proc_status {
	int32_t pid; /* 0 if the thread has gone */
	enum end_state state;
	uint64_t sleeps; /* how often it has gone to sleep */
	bool is_user; /* and not a thread of the kernel */
};

/* Whether /proc's ids match the trace's. Inside a PID namespace they do not. */
bool proc_is_usable(void);
/* Whether a time namespace sets our clock apart from the one that the kernel stamps events by. */
bool proc_clock_is_shifted(void);
/* Raises our limit on open files: each CPU and each event takes some. */
void proc_allow_many_files(void);
/* Opens /proc/@pid/@name, or gives NULL. */
DIR *proc_open(int32_t pid, const char *name);
/* The next pid or tid in @directory, which may be NULL. At the end, closes it and returns 0. */
int32_t proc_next_id(DIR *directory);

struct proc_status proc_status(int32_t tid);
void proc_name(int32_t tid, char name[TASK_NAME_SIZE]);
/* The kernel function in which the thread waits, or "". */
void proc_wchan(int32_t tid, char *function, size_t room);
/* Its address, or 0 if the kernel has no such symbol or hides it. This reads megabytes. */
uint64_t proc_kernel_symbol(const char *name);
