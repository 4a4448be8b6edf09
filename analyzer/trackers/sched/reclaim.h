/* Marks the time that a thread spends finding memory: in reclaim, compaction or swap-in. */
#pragma once

#include "analyzer/trackers/sched/tasks.h"

/* Takes MEMORY_BEGIN and MEMORY_END. They may be nested. */
void reclaim_note(struct tasks *tasks, struct spans *spans, const struct event *event);
/* @task is leaving its CPU in the middle of such a stall. */
void reclaim_leave(struct task *task, uint64_t now_ns);
