/* Judges the gap before each frame: on time, late, slow, idle, or a hitch. */
#pragma once

#include "analyzer/hitches/ledger.h"
#include "analyzer/hitches/stream.h"
#include "analyzer/hitches/walk.h"

#define SUSPECTS_MAX 32

struct hitches_config {
	uint64_t min_ns, paces; /* a hitch is at least this long, and this many usual intervals */
	uint64_t slow_ns; /* a longer frame is slow */
};

/* A long gap that has a cause. It is a hitch only if the stream then goes on as it was. */
struct suspect {
	struct hitch hitch;
	int32_t client; /* the other process that the cause was reached through; or 0 */
	struct cast before; /* who the frames before it came through */
	unsigned int frames, on_time; /* since the gap */
	struct suspect *prev, *next;
};

struct hitches {
	struct hitches_config config;
	struct trackers *trackers;
	struct replies replies;
	struct frame_streams streams;
	struct suspect *suspects;
	struct ledger ledger;

	/* Gets each frame of a slow run. @frame explains that one. */
	void (*slow)(void *context, const struct slow_frames *slow, const struct hitch *frame);
	void *context;
};

/* How long a gap in @stream must be to be a hitch. */
uint64_t gap_hitch_ns(const struct hitches *hitches, const struct frame_stream *stream);
/* A walk over @stream's time since @since_ns, which has yet to be run. */
struct walk gap_walk(const struct hitches *hitches, const struct frame_stream *stream,
		     uint64_t since_ns);
/* An unexplained hitch from @stream's last frame until now. */
struct hitch gap_so_far(const struct hitches *hitches, const struct frame_stream *stream);
/* Fills in the explanation that @walk gives for @cause. Returns the client, as in a suspect. */
int32_t gap_explain(const struct walk *walk, enum cause cause, struct hitch *hitch);
/* The other programs that @stream's last @frames frames came through. */
struct cast gap_cast(const struct hitches *hitches, const struct frame_stream *stream,
		     unsigned int frames);
/* Has @pid only just been started, or only just begun to draw, at @time_ns? */
bool gap_program_is_starting(const struct hitches *hitches, int32_t pid, uint64_t time_ns);
/* Passes @hitch to the ledger, if it concerns the program and the time that are reported on. */
void gap_offer(struct hitches *hitches, const struct hitch *hitch);

/* Judges and counts the frame that the reply numbered @number ends, and fills in @frame's times. */
void gap_end(struct hitches *hitches, struct frame_stream *stream, uint32_t number,
	     struct frame *frame);
/* Decides the suspects whose streams have stopped; with @all, every one. */
void gap_decide_suspects(struct hitches *hitches, bool all);
