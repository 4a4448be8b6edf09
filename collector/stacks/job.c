#include "collector/stacks/job.h"

#include <stdio.h>
#include <stdlib.h>

#include "shared/clock.h"
#include "shared/memory.h"

/* Enough to tell where most of the time went. It makes a job at most 2 MiB. */
#define SAMPLES_MAX 50
#define RECORDS_MAX 512
#define KERNEL_SAMPLES_MIN 8

static struct stack_job *new_job(const struct event_stacks *about, size_t samples)
{
	struct stack_job *job = memory_zeroed(1, sizeof(*job));

	job->about = *about;
	job->samples = memory_zeroed(MAX(samples, 1), sizeof(struct sample));
	job->stacks = memory_zeroed(MAX(samples, 1), sizeof(struct whole_stack));
	job->weight = 1;
	return job;
}

void stack_job_free(struct stack_job *job)
{
	free(job->maps);
	free(job->samples);
	free(job->stacks);
	free(job);
}

static int by_time(const void *a, const void *b)
{
	const struct ring_record *first = a, *second = b;

	return (first->time_ns > second->time_ns) - (first->time_ns < second->time_ns);
}

struct stack_job *stack_job_from_rings(const struct event_stacks *about, const struct rings *rings,
				       struct processes *processes)
{
	struct ring_record records[RECORDS_MAX];
	struct ring_cursor cursor = { 0 };
	const struct ring_record *middle;
	const struct maps *maps = NULL;
	struct stack_job *job;
	size_t count = 0;

	while (count < RECORDS_MAX && rings_next(rings, &cursor, about->from_ns, &records[count]))
		count += records[count].tid == about->tid && !records[count].is_exec &&
			 records[count].time_ns <= about->until_ns;
	job = new_job(about, MIN(count, SAMPLES_MAX));
	job->weight = (uint32_t)((count + SAMPLES_MAX - 1) / SAMPLES_MAX);
	qsort(records, count, sizeof(*records), by_time);
	/* If the process ran several programs meanwhile, take the one in the middle. */
	middle = count ? &records[count / 2] : NULL;
	if (middle && middle->pc)
		maps = processes_maps(processes, rings, middle->pid, middle->time_ns);
	if (maps)
		job->maps = memcpy(memory_zeroed(1, maps_size(maps)), maps, maps_size(maps));
	for (size_t i = 0; i < count && (maps || !middle->pc); i += job->weight)
		if (!maps || processes_match(processes, maps, records[i].time_ns))
			job->count += rings_copy(&records[i], &job->samples[job->count]);
	if (!job->count)
		job->about.failure = count && !maps ? STACK_UNMAPPED : STACK_UNSAMPLED;
	return job;
}

struct stack_job *stack_job_from_sleeper(const struct event_stacks *about,
					 const struct sleeper *sleeper)
{
	struct stack_job *job = new_job(about, 1);

	job->count = 1;
	job->stacks->depth = sleeper_kernel_frames(sleeper->tid, job->stacks->frames);
	/* A process whose first thread has exited shows its maps only through the others. */
	if (sleeper_copy(sleeper, &job->samples->user))
		job->maps = maps_read(sleeper->tid);
	if (!job->maps)
		job->about.failure = STACK_UNMAPPED;
	if (sleeper_is_unchanged(sleeper))
		return job;
	stack_job_free(job);
	return NULL;
}

/* Most samples have no kernel frames, so the table of names is read only once they matter. */
bool stack_job_can_run(const struct stack_job *job, const struct job_tools *tools)
{
	size_t in_kernel = 0;

	for (size_t i = 0; i < job->count; i++)
		in_kernel += !!job->samples[i].kernel[0];
	return tools->names.is_loaded || in_kernel < KERNEL_SAMPLES_MIN ||
	       2 * in_kernel <= job->count;
}

static void name_kernel_frames(struct stack_job *job, const struct kernel_names *names)
{
	for (size_t i = 0; i < job->count; i++) {
		const uint64_t *chain = job->samples[i].kernel;

		for (size_t at = 0;
		     at < (names->is_loaded && names->count ? SAMPLE_KERNEL_DEPTH : 1) && chain[at];
		     at++) {
			struct stack_frame *frame = &job->stacks[i].frames[job->stacks[i].depth++];

			strcpy(frame->file, STACK_KERNEL_FILE);
			snprintf(frame->function, sizeof(frame->function), "%s",
				 kernel_name(names, chain[at] - !!at));
		}
	}
}

void stack_job_run(struct stack_job *job, struct job_tools *tools, struct fact_list *facts)
{
	name_kernel_frames(job, &tools->names);
	if (job->maps && job->count)
		job->about.failure =
			(uint8_t)helper_unwind(&tools->helper, job->maps, job->samples, job->stacks,
					       job->count, &tools->cancelled);
	tree_write(facts, &job->about, job->stacks, job->count, job->weight);
}
