#include "analyzer/export/stacks.h"

#include <stdio.h>
#include <stdlib.h>

#include "analyzer/stacks/words.h"
#include "shared/text.h"

/* The outermost is 0. */
static const struct known_frame *frame_at(const struct stack *stack, unsigned int depth)
{
	return stack->frames[stack->depth - 1 - depth];
}

/* How many frames they share, from the outermost. */
static unsigned int shared_depth(const struct stack *a, const struct stack *b)
{
	unsigned int depth = 0;

	while (depth < MIN(a->depth, b->depth) && frame_at(a, depth) == frame_at(b, depth))
		depth++;
	return depth;
}

/* Each thread has one graph for its samples, and another if it was seen waiting. */
static int64_t graph_of(const struct hitch_stack *item)
{
	return 2 * (int64_t)item->about->tid + item->about->waiting;
}

static int by_graph_and_callers(const void *a, const void *b)
{
	const struct stack *first = ((const struct hitch_stack *)a)->stack;
	const struct stack *second = ((const struct hitch_stack *)b)->stack;
	unsigned int depth = shared_depth(first, second);

	if (graph_of(a) != graph_of(b))
		return graph_of(a) < graph_of(b) ? -1 : 1;
	if (depth == first->depth || depth == second->depth)
		return (int)first->depth - (int)second->depth;
	return memcmp(&frame_at(first, depth)->frame, &frame_at(second, depth)->frame,
		      sizeof(struct stack_frame));
}

static void begin_frame(struct tracks *tracks, uint64_t lane, const struct stack_frame *frame,
			uint64_t time_ns)
{
	tracks_add_text(tracks, "file", frame->file);
	tracks_add_count(tracks, "offset", frame->offset);
	tracks_add_text(tracks, "build_id", frame->build_id);
	tracks_begin(tracks, lane, stack_frame_name(frame).s, time_ns);
}

static void write_graph(struct slice_row *row, struct tracks *tracks, const struct hitch *hitch,
			const struct hitch_stack *first, const struct hitch_stack *end)
{
	uint64_t lane = tracks_take_lane(tracks, row, hitch->start_ns, hitch_end_ns(hitch));
	uint64_t total = 0, done = 0;
	unsigned int depth = 0;
	char name[sizeof(struct text) + 16];

	for (const struct hitch_stack *item = first; item < end; item++)
		total += item->samples;
	snprintf(name, sizeof(name), "%s: %s", text_name(first->about->name).s,
		 first->about->waiting ? "waiting" : "running");
	tracks_add_count(tracks, "hitch", hitch->serial);
	tracks_add_count(tracks, "tid", (uint32_t)first->about->tid);
	tracks_add_count(tracks, "samples", total);
	tracks_begin(tracks, lane, name, hitch->start_ns);
	for (const struct hitch_stack *item = first; item < end; done += item++->samples) {
		uint64_t time_ns = hitch->start_ns + (uint64_t)((double)hitch->duration_ns *
								(double)done / (double)total);

		for (unsigned int kept = item > first ? shared_depth(item[-1].stack, item->stack) :
							0;
		     depth > kept; depth--)
			tracks_end(tracks, lane, time_ns);
		for (; depth < item->stack->depth; depth++)
			begin_frame(tracks, lane, &frame_at(item->stack, depth)->frame, time_ns);
	}
	for (depth++; depth; depth--)
		tracks_end(tracks, lane, hitch_end_ns(hitch));
	tracks_write(tracks);
}

void stack_tracks_add(struct slice_row *row, struct tracks *tracks, const struct hitch *hitch)
{
	struct hitch_stacks list = stacks_select(hitch->stacks, hitch, 0);
	const struct hitch_stack *end = list.items + list.count;

	qsort(list.items, list.count, sizeof(*list.items), by_graph_and_callers);
	for (const struct hitch_stack *first = list.items, *next = first; first < end;
	     first = next) {
		while (next < end && graph_of(next) == graph_of(first))
			next++;
		write_graph(row, tracks, hitch, first, next);
	}
	free(list.items);
}
