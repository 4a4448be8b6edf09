/* Measures and explains the gap since a stream's last frame. */
#pragma once

#include "analyzer/hitches/finder.h"
#include "analyzer/hitches/walk.h"

/* How many frames on each side of a gap are looked at, and how many after it must be on time. */
#define WATCHED_FRAMES 4
#define RESUMED_FRAMES 2

/* How long a gap must be to be a hitch: at that pace, or at @stream's. */
uint64_t gap_threshold_ns(const struct hitches *hitches, uint64_t pace_ns);
uint64_t gap_hitch_ns(const struct hitches *hitches, const struct frame_stream *stream);
/* A walk over @stream's time since @since_ns, which has yet to be run. */
struct walk gap_walk(const struct hitches *hitches, const struct frame_stream *stream,
		     uint64_t since_ns);
/* An unexplained hitch from @stream's last frame until now. */
struct hitch gap_so_far(const struct hitches *hitches, const struct frame_stream *stream);
/* Where the time of an ordinary frame goes, by cause. Only what comes on top of that is blamed. */
void gap_find_usual(const struct hitches *hitches, const struct frame_stream *stream,
		    uint64_t pace_ns, uint64_t usual_ns[CAUSE_COUNT + 1]);
/*
 * Fills in the explanation that @walk gives for @cause. Returns the pid of the other process
 * through which the cause was reached, or 0.
 */
int32_t gap_explain(const struct walk *walk, enum cause cause, struct hitch *hitch);
/* The other programs that @stream's last @frames frames came through. */
struct client_set gap_clients(const struct hitches *hitches, const struct frame_stream *stream,
			      unsigned int frames);
/* Has @pid only just been started, or only just begun to draw, at @time_ns? */
bool gap_program_is_starting(const struct hitches *hitches, int32_t pid, uint64_t time_ns);
/* Passes @hitch to the ledger, if it concerns the program and the time that are reported on. */
void gap_offer(struct hitches *hitches, const struct hitch *hitch);
