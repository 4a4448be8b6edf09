/* Streams, hitches and a hitch's path, as every view shows them. */
#pragma once

#include "analyzer/report/model/plot.h"
#include "analyzer/report/model/words.h"

#define PATH_MAX_STEPS 32

/* The longest hitches. vgpumon lists 100, and up to 128 unsettled; an edited file any number. */
#define hitch_foreach(scope, index, hitch)                                                    \
	for ((index) = 0;                                                                     \
	     (index) < 228 &&                                                                 \
	     ((hitch) = json_array_get(value_at((scope)->snapshot, "hitches.worst"), index)); \
	     (index)++)

/* What time went to. A hitch's cause and a step's state share a value, and so a colour. */
enum activity {
	ACTIVITY_CPU,
	ACTIVITY_CPU_WAIT,
	ACTIVITY_THROTTLED,
	ACTIVITY_IO,
	ACTIVITY_MEMORY,
	ACTIVITY_STOPPED,
	ACTIVITY_HOST,
	ACTIVITY_VM_PAUSE,
	ACTIVITY_BLOCKED,
	ACTIVITY_SLEEPING,
	ACTIVITY_UNKNOWN,
	ACTIVITY_COUNT
};

extern const struct activity_names {
	const char *cause, *state; /* as the snapshot has them */
	const char *words;
} activities[ACTIVITY_COUNT];

/* From the "cause" of a hitch or of a sum by cause, or from the "state" of a step. */
enum activity activity_of(const json_t *item);

/* The stream's longest gap in a hitch that several may share, or NULL if it did not freeze. */
const json_t *hitch_gap(const json_t *hitch, const json_t *stream);
/* A stream's longest frame time, or its gap in a hitch whose last frame is not in the report. */
const json_t *stream_worst_frame(const struct scope *scope, const json_t *stream);
/* The path of a table's column that shows that. */
#define STREAM_WORST "worst_frame_ns"

/* The stream's slowest frame; NULL if the list of hitches has it, or a longer one. */
const json_t *stream_slowest_frame(const struct scope *scope, const json_t *stream);
/* The longest of a stream's spells with no frame that are not hitches, or NULL. */
const json_t *stream_longest_still(const json_t *stream);

struct path_step {
	const json_t *item;
	enum activity activity;
	unsigned int lane;
	double offset_ns, duration_ns; /* the offset is from the start of the time axis */
};

struct path_lane {
	const json_t *first_step; /* words_lane() names the lane from it */
	enum activity main; /* what most of its time went to */
	double main_ns;
};

/* A hitch's path with a lane for each thread, in order of appearance, and the host's lane last. */
struct hitch_path {
	struct path_step steps[PATH_MAX_STEPS];
	struct path_lane lanes[PATH_MAX_STEPS];
	unsigned int step_count, lane_count;
	double span_ns; /* of the time axis, which covers the hitch and every step; at least 1 */
};

/* The result points into @hitch. */
void hitch_path_read(struct hitch_path *path, const json_t *hitch);

static inline struct axis hitch_path_axis(const struct hitch_path *path)
{
	return (struct axis){ 0, path->span_ns, SCALE_LINEAR, UNIT_NS };
}

words_fn words_stream; /* "display", "display virtio1 scanout 0" or "game (201)" */
words_fn words_stream_summary; /* of a stream: rate, typical frame, late frames and hitches */
words_fn words_still; /* "still for 2.00 s at 3.214 s, waiting for a timer"; "" of NULL */
words_fn words_stream_still; /* of a stream: the same for its longest */
words_fn words_activity; /* of anything that activity_of() takes: "waiting for storage" */
words_fn words_hitch_stream; /* whose stream a hitch froze */
words_fn words_hitch_title; /* "game (201): 349 ms at 3.214 s" */
words_fn words_culprit; /* of a hitch: "asset-loader (203)", "the host" or "-" */
words_fn words_lane; /* of a step: "asset-loader (203)" or "host" */
words_fn words_step; /* of a step: its activity, with the command, or who had the CPU or lock */

/* "19 presses, typical lag 12.0 ms, worst 515 ms, 4 late", or "" if there were none. */
struct label words_input(const struct scope *scope);

/* The details of a hitch, each "" if it does not apply. The list ends at a NULL label. */
extern const struct hitch_field {
	const char *label;
	words_fn *words;
} hitch_fields[];
