/* The state that the files of this directory share. */
#pragma once

#include "analyzer/hitches/books/account.h"
#include "analyzer/hitches/books/store.h"
#include "analyzer/hitches/frames/presses.h"
#include "analyzer/hitches/verdict/verdict.h"

#define GAPS_MAX 128
#define PRESSES_KEPT 256

struct hitches_config {
	struct gap_limits limits, lag_limits;
	uint64_t slow_ns; /* a longer frame is slow */
};

struct hitches_listener {
	/* Gets each hitch as it is stored. */
	void (*stored)(void *context, const struct hitch *hitch);
	/* Gets each frame of a slow run. @frame explains that one. */
	void (*slow)(void *context, const struct slow_frames *slow, const struct hitch *frame);
	/* As in struct analysis_listener. */
	void (*stacks_wanted)(void *context, const struct hitch *hitch);
	void (*sleeper)(void *context, int32_t tid);
	void (*press)(void *context, uint64_t time_ns, uint64_t lag_ns);
	void *context;
};

/* A gap that has yet to be settled. Its verdict is as it stands, and may change until then. */
struct gap {
	struct hitch hitch; /* with no stream, if it is a lag or was found in /proc */
	struct gap_case evidence;
	enum gap_verdict verdict;
	struct usual_frame usual;
	int32_t holdup, client;
	const char *reason; /* what it waited for, if it is idle */
	bool ends_in_frame, is_blind; /* blind: events are missing from it */
	bool is_shown; /* it was reported before it ended */
	bool rests; /* it has not ended, but nothing holds it up, so it is not looked at again */
	bool is_decided; /* what came after it is known */
	unsigned int frames_after, on_time_after;
	uint64_t stacks_ns; /* when its stacks were last asked for */
	struct gap *first; /* of the gaps of its incident, as of the last tick; or NULL */
	struct gap *prev, *next;
};

struct input_figures {
	struct histogram lag_ns;
	uint64_t presses, late;
};

struct hitches {
	struct hitches_config config;
	struct hitches_listener listener;
	struct trackers *trackers;
	const struct stacks *stacks;
	uint32_t hung; /* a bit for each index in gpu.devices whose host has stopped answering */
	bool finishing; /* no more events will come */

	struct evidence evidence;
	struct frame_streams streams;
	struct press *presses; /* that may yet be answered */
	struct gap *gaps;
	unsigned int gap_count;
	uint64_t suffered_ns[CAUSE_COUNT]; /* the last frame that each has made late or slow */

	/* Where the results go. Past --to they go to another, whose own is then NULL. */
	struct hitches *books;
	struct hitch_store store;
	struct hitch *current; /* that are reported, and not yet settled */
	unsigned int current_count;
	bool traces_input;
	struct rolling input;
	struct answer {
		uint64_t time_ns, lag_ns;
		bool is_late;
	} answers[PRESSES_KEPT];
	uint64_t press_count;
};
