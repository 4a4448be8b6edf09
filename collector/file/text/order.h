/* Puts the events of a text in the order that the analyzer needs, with its losses and gaps. */
#pragma once

#include "collector/file/reader.h"
#include "collector/file/text/names.h"
#include "collector/file/text/queue.h"

#define TEXT_INSTANCE_SIZE 64

/* Starts zeroed, apart from @info. Its events are taken from @queue. */
struct text_order {
	struct trace_file_info *info;
	bool has_events, warned_of_instances;
	bool gap_pending; /* lines were taken out after the last event */
	uint64_t last_ns;
	/* A loss that a line has reported. It ends at the next event of its CPU. */
	struct open_loss {
		bool pending;
		uint64_t count;
	} losses[CPUS_MAX], loss_of_any_cpu;
	/* The instance that each kind of event is read from. */
	struct owner {
		bool taken;
		size_t length;
		char instance[TEXT_INSTANCE_SIZE];
	} owners[EVENT_KINDS];
	struct text_names names;
	struct text_queue queue;
};

/* Takes the @event that @line holds. False if its time is too far back. */
bool text_order_add(struct text_order *order, const struct text_line *line, struct event *event);
/* @count is 0 if it is unknown. */
void text_order_lose(struct text_order *order, unsigned int cpu, uint64_t count);
/* No more events will come. */
void text_order_end(struct text_order *order);
