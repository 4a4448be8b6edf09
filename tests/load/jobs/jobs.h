/* The jobs of the load program. Each ends the program with a message if it cannot do its work. */
#pragma once

#include <stdbool.h>

#define JOB_MAX_NUMBERS 3

struct job_input {
	const char *card;
	/* In the order of the job's usage line in load.c. */
	unsigned int number[JOB_MAX_NUMBERS];
};

/* Whether to do round @done + 1 of @count, where a count of 0 means no end. */
static inline bool job_continues(unsigned int done, unsigned int count)
{
	return !count || done < count;
}

void job_flip(const struct job_input *input);
void job_upload(const struct job_input *input);
void job_readback(const struct job_input *input);
void job_burst(const struct job_input *input);
void job_hoard(const struct job_input *input);
void job_buffers(const struct job_input *input);
void job_reject(const struct job_input *input);
void job_leak(const struct job_input *input);
void job_churn(const struct job_input *input);

void job_hog(const struct job_input *input);
void job_forks(const struct job_input *input);
void job_threads(const struct job_input *input);
void job_names(const struct job_input *input);

void job_take_name(const char *name);
