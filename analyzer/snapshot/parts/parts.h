/* What the files that build a snapshot share. Each function returns a new reference. */
#pragma once

#include "analyzer/snapshot/detail.h"

/* The stretch of time that a view covers. */
struct view {
	const struct trackers *trackers;
	struct snapshot_detail detail;
	uint64_t first_slot, start_ns, duration_ns;
	const char *unread, *failure; /* as in struct snapshot_source */
	const struct device
		*device; /* if not NULL, transfers and creations are of this one alone */
};

enum dist_buckets {
	BUCKETS_NONE,
	BUCKETS_COARSE,
	BUCKETS_FINE
};

/* Takes over @value. */
static inline void put(json_t *object, const char *key, json_t *value)
{
	json_object_set_new_nocheck(object, key, value);
}

/* Each returns JSON null for an unknown: UNKNOWN, an id of 0, an empty name, a share of nothing. */
json_t *make_count(uint64_t count);
json_t *make_id(int64_t id);
json_t *make_text(const char *bytes);
json_t *make_share(uint64_t part, uint64_t whole);
json_t *make_rate(uint64_t count, uint64_t duration_ns);
json_t *make_throughput(uint64_t bytes, uint64_t duration_ns);

json_t *make_dist(const struct histogram *histogram, enum dist_buckets buckets);
json_t *make_split(const struct split *split);
json_t *make_context_kind(enum gpu_capset kind);
/* Adds "pid", and the name under @name_key. */
void put_process(json_t *object, const struct who *process, const char *name_key);
/* Sorts by the number under @key, the largest first, and keeps the order of equals. */
void part_sort(json_t *rows, const char *key);

static inline enum dist_buckets view_minor_buckets(const struct view *view)
{
	return view->detail.parts & PART_MINOR_BUCKETS ? BUCKETS_COARSE : BUCKETS_NONE;
}

json_t *part_sched(const struct view *view);
json_t *part_queues(const struct view *view);
json_t *part_ranking(const struct view *view, const struct ranking *ranking);
json_t *part_pending(const struct view *view);
json_t *part_devices(const struct gpu *gpu);
/* Appends sentences on what the devices cannot do or show. */
void part_note_devices(json_t *notes, const struct gpu *gpu);
json_t *part_transfers(const struct view *view);
json_t *part_creations(const struct view *view);
/* Adds "scanouts" and "streams". */
void put_streams(json_t *value, const struct view *view, const struct hitches *hitches);
/* @verb is for its sentence, such as "froze". */
json_t *make_hitch(const struct hitch *hitch, const char *verb, bool with_path,
		   const struct timeline *timeline);
json_t *part_hitches(const struct hitches *hitches, unsigned int parts);
json_t *part_input(const struct view *view, const struct hitches *hitches);
json_t *part_presses(const struct hitches *hitches);
json_t *part_verdict(const struct view *view, const struct rules *rules);
json_t *part_findings(const struct rules *rules);
/* Where @finding is in that list. */
size_t part_finding_index(const struct rules *rules, const struct finding *finding);
/* A row for each rule and severity that has a count. */
json_t *part_finding_counts(const uint64_t counts[RULE_COUNT][SEVERITY_ERROR + 1]);
json_t *part_objects(const struct trackers *trackers);
json_t *part_history(const struct hitches *hitches, unsigned int parts);
