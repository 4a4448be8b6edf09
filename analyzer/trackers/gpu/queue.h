/* The figures of one virtqueue. */
#pragma once

#include "analyzer/history.h"
#include "analyzer/trackers/gpu/blame.h"
#include "analyzer/trackers/gpu/objects.h"
#include "analyzer/trackers/gpu/tally.h"

#define QUEUE_REPLY_CODES 16

struct queue_figures {
	struct histogram depth, free;
	uint64_t unpaired;
	uint64_t replies[QUEUE_REPLY_CODES]; /* in the order of reply_codes */
};

extern const struct rolling_shape queue_shape;

struct queue {
	bool seen;
	struct pairing pairing;
	struct blame blame;
	struct tally all;
	struct tally_group *processes, *contexts;
	struct rolling figures;
	uint32_t reply_codes[QUEUE_REPLY_CODES];
	unsigned int reply_code_count;
	struct history history;
};

/* Counts @command as queued or, once it has its latency, as answered. @context may be NULL. */
void queue_count_command(struct queue *queue, const struct timeline *timeline,
			 const struct command *command, const struct object *context);
void queue_count_reply(struct queue *queue, const struct timeline *timeline, uint32_t reply,
		       bool paired);
/* Samples the depth. Called at each event, and at each tick since a stuck queue has no events. */
void queue_sample(struct queue *queue, const struct timeline *timeline);
void queue_clear(struct queue *queue);
