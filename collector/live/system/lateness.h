/*
 * Notices pauses of the whole VM, for EVENT_LATE. A thread of its own does nothing but sleep, and
 * measures how late it wakes, leaving out any time that the guest kept it off a CPU. A pause shows
 * if it outlasts the thread's period by LATENESS_MIN_NS.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "collector/live/facts.h"

#define LATENESS_MIN_NS (50 * NS_PER_MS)
#define LATENESS_QUEUE 32

/* Starts zeroed. */
struct lateness {
	pthread_t thread;
	bool running;
	bool sched; /* scheduler events will show whether other tasks had the CPU */
	sem_t wake;
	_Atomic uint64_t period_ns; /* 0 ends the thread */
	_Atomic uint64_t due_ns, woke_late_ns;
	struct {
		uint64_t due_ns, until_ns;
	} queue[LATENESS_QUEUE];
	_Atomic unsigned int added, taken;
};

void lateness_start(struct lateness *lateness, uint64_t period_ns, bool sched);
void lateness_stop(struct lateness *lateness);
void lateness_set_period(struct lateness *lateness, uint64_t period_ns);

/* Whether the thread is overdue at @now_ns, or woke late after @since_ns. */
bool lateness_is_recent(const struct lateness *lateness, uint64_t since_ns, uint64_t now_ns);
/* Adds a fact for each late wake-up that was due by @time_ns. */
void lateness_poll(struct lateness *lateness, struct facts *facts, uint64_t time_ns);
