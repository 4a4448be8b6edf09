/* The figures of one stream. Every moment of its life is counted once, as one kind of time. */
#pragma once

#include "analyzer/history.h"
#include "analyzer/hitches/hitch.h"
#include "analyzer/trackers/timeline.h"

#define STILLS_KEPT 8

enum time_kind {
	TIME_MOVING,
	TIME_FROZEN,
	TIME_IDLE,
	TIME_UNEXPLAINED,
	TIME_KINDS
};

/* A stretch of a stream's life. */
struct spell {
	uint64_t start_ns, duration_ns;
	enum time_kind kind;
	const char *reason; /* for an idle or unexplained one */
};

struct stream_figures {
	struct histogram frame_ns; /* without idle time */
	uint64_t frames, hitches;
	uint64_t late[CAUSE_COUNT], late_excess_ns[CAUSE_COUNT];
};

extern const struct rolling_shape stream_shape;

/* All zeros is an empty one. */
struct account {
	struct rolling figures;
	struct history history;
	struct hitch *slowest; /* its longest frame, or NULL */
	bool software_rendering;

	/* A spell is counted some time after it began, so it may fall in several earlier slots. */
	uint64_t total_ns[TIME_KINDS];
	struct {
		uint64_t number, time_ns[TIME_KINDS];
	} slots[ROLLING_SLOTS];
	uint64_t counted_ns; /* the end of the latest spell */
	/* The longest idle or unexplained spells, the longest first; and the last unexplained one.
	 */
	struct spell stills[STILLS_KEPT + 1], unexplained;

	/* What the verdicts keep for each stream. */
	uint64_t gap_start_ns; /* its last frame, or the end of a freeze that no frame ended */
	uint64_t exited_ns; /* when its program did, or 0 */
	struct gap *open_gap;
	bool clients_move, client_starts; /* at a display's last frame */
	struct slow_frames slow;
	unsigned int slowness; /* rises with each slow frame, and falls with each other one */
};

void account_free(struct account *account);
struct stream_figures *account_figures(struct account *account, const struct timeline *timeline);
/* Each leaves out what lies before --from, or after the timeline's present. */
void account_spell(struct account *account, const struct timeline *timeline, struct spell spell);
/* @gap ended in a frame, which @hitch explains if it is not NULL. */
void account_frame(struct account *account, const struct timeline *timeline,
		   const struct stream_gap *gap, const struct hitch *hitch, bool is_late);

/* Adds the time of each kind, from @first_slot on, to @time_ns. */
void account_sum_time(const struct account *account, uint64_t first_slot,
		      uint64_t time_ns[TIME_KINDS]);
/* Puts @spell in its place among @stills, if it is one and is long enough. */
void stills_add(struct spell stills[STILLS_KEPT + 1], struct spell spell);
/* Leaves the part from @from_ns to @until_ns. */
struct spell spell_cut(struct spell spell, uint64_t from_ns, uint64_t until_ns);
