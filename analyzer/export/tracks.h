/* Perfetto's track events: slices with arguments, instants and counters, on named tracks. */
#pragma once

#include "analyzer/trackers/sched/tasks.h"
#include "shared/io/perfetto_fields.h"
#include "shared/io/protobuf.h"
#include "shared/io/sink.h"
#include "shared/util.h"

/* To start, zero it and set the sink. */
struct tracks {
	struct sink sink;
	struct protobuf out, arguments;
	uint64_t last_uuid;
};

/* A group of tracks, or a counter. Like a row, it enters the trace only when first used. */
struct track {
	char name[64];
	struct track *parent;
	enum counter_unit unit; /* 0 for a group */
	uint64_t uuid;
};

/*
 * Slices that may overlap. Those on one Perfetto track must nest, so a row has as many tracks as
 * it needs, all with its name, and Perfetto draws them as one.
 */
struct slice_row {
	struct track track;
	struct lane *lanes; /* by the end of their last slice */
	size_t lane_count;
};

void tracks_exit(struct tracks *tracks);
void track_init(struct track *track, struct track *parent, enum counter_unit unit,
		const char *format, ...) PRINTF_LIKE(4);
void slice_row_exit(struct slice_row *row);

/* Each adds an argument to the next slice. Empty text and UNKNOWN counts are left out. */
void tracks_add_text(struct tracks *tracks, const char *name, const char *bytes);
void tracks_add_count(struct tracks *tracks, const char *name, uint64_t value);
void tracks_add_who(struct tracks *tracks, const char *name, const char *id_name,
		    const struct who *who);
void tracks_add_real(struct tracks *tracks, const char *name, double value);

/* With a @length_ns of UNKNOWN it is an instant. Slices pack best in the order of their ends. */
void tracks_slice(struct tracks *tracks, struct slice_row *row, const char *name, uint64_t begin_ns,
		  uint64_t length_ns);
void tracks_count(struct tracks *tracks, struct track *counter, uint64_t time_ns, uint64_t value);

/* For slices that nest: they go on one lane of a row, which is taken for their whole time. */
uint64_t tracks_take_lane(struct tracks *tracks, struct slice_row *row, uint64_t begin_ns,
			  uint64_t end_ns);
void tracks_begin(struct tracks *tracks, uint64_t lane, const char *name, uint64_t time_ns);
void tracks_end(struct tracks *tracks, uint64_t lane, uint64_t time_ns);
/* Call it once all have ended, so that a sink that falls behind never keeps half of a slice. */
void tracks_write(struct tracks *tracks);
