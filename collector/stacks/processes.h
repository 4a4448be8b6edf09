/*
 * What busy processes have mapped. It is read while they run, since a process that caused a hitch
 * has often exited by the time that the hitch is known.
 */
#pragma once

#include "collector/stacks/maps.h"
#include "collector/stacks/rings.h"

#define PROCESSES_MAX 32
#define PROCESSES_EXECS 1024
/* A process that runs for a third of this is read, so any that computes for 140 ms. */
#define PROCESSES_LOOK_NS (100 * NS_PER_MS)

/* Starts zeroed. */
struct processes {
	struct maps *maps[PROCESSES_MAX];
	struct {
		uint64_t time_ns;
		int32_t pid;
	} execs[PROCESSES_EXECS]; /* a ring of the latest */
	uint64_t exec_count, looked_ns;
};

void processes_forget(struct processes *processes);
/* Looks at who was sampled since the last call. */
void processes_look(struct processes *processes, const struct rings *rings);
/* What @pid had mapped at @time_ns, or NULL. It is valid until the next call of any of these. */
const struct maps *processes_maps(struct processes *processes, const struct rings *rings,
				  int32_t pid, uint64_t time_ns);
/* Whether @maps are of the program that its process was running at @time_ns. */
bool processes_match(const struct processes *processes, const struct maps *maps, uint64_t time_ns);
