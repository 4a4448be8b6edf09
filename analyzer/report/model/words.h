/* The phrases that every view uses for the same things. */
#pragma once

#include "analyzer/report/model/value.h"

/* The parts of the latency, as paths from a command or a tally. */
#define SPLIT_RING "blame.ring_ns"
#define SPLIT_HOST "blame.host_ns"
#define SPLIT_WORKER "blame.worker_ns"
#define SPLIT_HANDLING "blame.handling_ns"
#define SPLIT_HOST_SHARE "blame.host_share"
#define SPLIT_GUEST_SHARE "blame.guest_share"

struct split_part {
	const char *path;
	const char *class; /* in the HTML report's stylesheet */
	const char *name;
};

/* The parts of the latency that --host-trace adds, as paths from a command's "host". */
#define HOST_PARTS 5
extern const struct split_part host_parts[HOST_PARTS];

/* The two kinds of command, whose latencies are kept apart. */
extern const struct fencing {
	const char *name; /* also its key in a queue's history */
	const char *latency; /* its key in a tally */
} fencings[2];
/* "virtio0 control, fenced" */
struct label words_fencing(const json_t *queue, size_t fencing);

/* What a report covers: the total or the rolling window of a snapshot, which must outlive this. */
struct scope {
	const json_t *snapshot;
	const json_t *view;
	bool window;
	bool many_devices;
};

struct scope scope_of(const json_t *snapshot, bool window);
/* The point in time at @path, counted from the start. */
double scope_moment_ns(const struct scope *scope, const json_t *from, const char *path);

/* Each of these describes one value of the snapshot, and can fill a column of a table. */
typedef struct label words_fn(const struct scope *scope, const json_t *item);

words_fn words_moment; /* a point in time, in seconds from the start */
words_fn words_device; /* "virtio0" */
words_fn words_device_brief; /* "" unless there are several */
words_fn words_queue; /* "virtio0 control" */
words_fn words_queue_brief; /* the device only if there are several */
words_fn words_scanout;
words_fn words_owner; /* "name (pid)", from "process" or "name" */
words_fn words_direction;
words_fn words_extent; /* of a resource */
words_fn words_split; /* of a command's time */
words_fn words_host_split; /* of a command's time by the host's trace, or "" */
words_fn words_command; /* "SUBMIT_3D #12 of game" */
words_fn words_meanwhile; /* the host's other work while a command waited, or "" */
words_fn words_held_up; /* what held a command up, or "" */
words_fn words_percentiles; /* of a DIST */

/* Kernel, origin and time covered. */
struct label words_source(const struct scope *scope);
/* What the trace lost, or "". */
struct label words_losses(const struct scope *scope);

/* The strings of the array at @path, with commas between them. */
struct label words_list(const json_t *from, const char *path);
/* Appends @text, after a comma if @list is not empty. */
void words_append(struct label *list, const char *text);
/* Appends the figure at @path between two texts, unless it is unknown or 0. */
void words_append_figure(struct label *list, const char *before, const json_t *from,
			 const char *path, const char *after);
