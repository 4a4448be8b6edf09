/* Time that the host took from each CPU, from /proc/stat. */
#pragma once

#include "collector/live/facts.h"

struct steal {
	uint64_t *ticks; /* for each CPU; UNKNOWN until it has been read */
	unsigned int cpu_count;
	int fd;
	char *text;
	bool reported; /* some counter is not 0 */
};

void steal_init(struct steal *steal, unsigned int cpu_count);
void steal_exit(struct steal *steal);
/* Adds no facts while every counter is 0, which means that the host does not report steal. */
void steal_poll(struct steal *steal, struct facts *facts, uint64_t time_ns);
