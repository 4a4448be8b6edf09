/*
 * The thread that owns the rings and looks into other processes. It does what cannot wait, and
 * hands the rest to the unwinder. It sleeps for good while nothing is sampled or asked. These
 * functions are for the draining thread, and none but watcher_free() waits for another process.
 */
#pragma once

#include "collector/stacks/job.h"

enum watch_topic {
	WATCH_RAN, /* what the thread ran in that interval */
	WATCH_WAITS, /* where it waits now, and who holds its mutex */
	WATCH_MUTEX, /* only who holds its mutex */
	WATCH_PROCESS, /* whether any of the threads of that process are deadlocked */
};

struct watcher;

/* Takes over @helper. */
struct watcher *watcher_new(struct helper helper);
/* If its thread is stuck on another process's memory, it is left to the program's exit. */
void watcher_free(struct watcher *watcher);

void watcher_sample_until(struct watcher *watcher, uint64_t until_ns);
void watcher_ask(struct watcher *watcher, enum watch_topic topic, const struct event_stacks *about);
/* Whether stacks that were asked for have yet to be taken. */
bool watcher_is_busy(struct watcher *watcher);
/* Has it look again at the waits for mutexes that it has found, if there are any. */
void watcher_follow_waits(struct watcher *watcher);
/* A LOCK_WAIT for each time that it has seen a wait since the last call, dated at that time. */
struct fact_list watcher_take_waits(struct watcher *watcher);
struct fact_list watcher_take_stacks(struct watcher *watcher);
