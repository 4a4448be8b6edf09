/* One thread's stacks, on their way from samples to facts. */
#pragma once

#include "collector/stacks/kernel.h"
#include "collector/stacks/processes.h"
#include "collector/stacks/sleeper.h"
#include "collector/stacks/tree.h"

struct stack_job {
	struct event_stacks about;
	struct maps *maps; /* or NULL */
	struct sample *samples;
	struct whole_stack *stacks; /* one for each sample */
	size_t count;
	uint32_t weight; /* how many samples each of those stands for */
	struct stack_job *next;
};

/* What jobs are run with, by one thread. Any thread may set cancelled. */
struct job_tools {
	struct helper helper;
	struct kernel_names names;
	atomic_bool cancelled;
};

/* Copies the samples of @about's thread and interval, before the rings overwrite them. */
struct stack_job *stack_job_from_rings(const struct event_stacks *about, const struct rings *rings,
				       struct processes *processes);
/* Copies its stack. NULL if it has woken. */
struct stack_job *stack_job_from_sleeper(const struct event_stacks *about,
					 const struct sleeper *sleeper);
/* False until the kernel's names have been loaded, if it needs them. */
bool stack_job_can_run(const struct stack_job *job, const struct job_tools *tools);
/* The slow part. It adds the job's facts to @facts. */
void stack_job_run(struct stack_job *job, struct job_tools *tools, struct fact_list *facts);
void stack_job_free(struct stack_job *job);
