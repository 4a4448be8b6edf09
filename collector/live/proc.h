/* What /proc says about a thread. These files take no lock that a hung thread could be holding. */
#pragma once

#include <dirent.h>

#include "shared/event.h"

struct proc_status {
	int32_t pid; /* 0 if the thread has gone */
	enum end_state state;
	uint64_t sleeps; /* how often it has gone to sleep */
};

/* Whether /proc's ids match the trace's. Inside a PID namespace they do not. */
bool proc_is_usable(void);
/* Opens /proc/@pid/@name, or gives NULL. */
DIR *proc_open(int32_t pid, const char *name);
/* The next pid or tid in @directory, which may be NULL. At the end, closes it and returns 0. */
int32_t proc_next_id(DIR *directory);

struct proc_status proc_status(int32_t tid);
void proc_name(int32_t tid, char name[TASK_NAME_SIZE]);
/* The kernel function in which the thread waits, or "". */
void proc_wchan(int32_t tid, char *function, size_t room);
