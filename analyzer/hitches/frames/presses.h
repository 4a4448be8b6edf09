/*
 * Follows each press of a key or button forward: out of the display server to a client, through a
 * terminal to its program, and back. Wake-ups do not say what they carry, so a press may spread to
 * several clients, and the likeliest path is the one that counts.
 */
#pragma once

#include "analyzer/hitches/frames/stream.h"
#include "analyzer/trackers/trackers.h"

#define HOPS_MAX 32
/* A press spreads for this long, which takes in the release of a click. */
#define PRESS_SPREAD_NS (500 * NS_PER_MS)

/* From the least likely to lead to the answer, to the most. */
enum hop_kind {
	HOP_WORK, /* a kernel worker carries a terminal's data */
	HOP_SERVER,
	HOP_ANIMATION, /* a client that was moving anyway */
	HOP_CLIENT,
	HOP_PROGRAM, /* that reads from the terminal */
	HOP_ECHO, /* the terminal again, with the program's output */
};

/* The press has reached a process. */
struct hop {
	enum hop_kind kind;
	int32_t tid, pid, from_tid;
	uint64_t time_ns, work_id;
	const struct hop *parent;
	uint64_t slept_ns; /* when a sleep closed it; or 0 */
	bool is_open;
	bool is_repeat; /* the server has woken a client that had the press, as for its release */
	/* When it last handed something to the server, which the next frame will show; or 0. */
	uint64_t handed_ns;
	int32_t handed_tid;
	bool handed_surely; /* if not, it went to sleep while the server was not listening */
	uint64_t lag_ns; /* of its first answer, or 0 */
};

struct press {
	uint64_t time_ns;
	unsigned int cpu;
	int32_t reader_tid; /* the thread that its interrupt woke */
	uint64_t read_ns; /* when that thread next slept, if it is not the server's own; or 0 */
	struct hop hops[HOPS_MAX]; /* the first is the display server's */
	unsigned int hop_count;
	enum hop_kind furthest;
	struct gap *gap; /* for the later steps */
	struct press *prev, *next;
};

void press_init(struct press *press, const struct tasks *tasks, const struct frame_streams *streams,
		const struct event *event);
/* Takes WAKING, WORK_QUEUED, WORK_BEGIN and SWITCH. */
void press_follow(struct press *press, const struct trackers *trackers,
		  const struct frame_streams *streams, const struct event *event);

/* Is @hop on the likeliest path? */
static inline bool press_counts(const struct press *press, const struct hop *hop)
{
	return hop->kind >= MIN(press->furthest, HOP_PROGRAM);
}
