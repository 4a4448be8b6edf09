#include "analyzer/snapshot/migrate.h"

#include <string.h>

#include "shared/util.h"

/* The first release did not say whether a finding was going on: it was, if seen this recently. */
#define ONGOING_NS 1e9
/* These bound the work on an edited file. A verdict quoted one of the gravest findings. */
#define MOST_SEARCHED 64
#define MOST_GAPS 16 /* the most streams that a hitch listed */

/* Makes a missing key's value from the @object that lacks it. */
typedef json_t *derive_fn(json_t *snapshot, json_t *object);

static json_t *get(const json_t *object, const char *key)
{
	return json_object_get(object, key);
}

static json_t *empty_list(json_t *snapshot, json_t *object)
{
	return json_array();
}

static json_t *empty_object(json_t *snapshot, json_t *object)
{
	return json_object();
}

/* Each display was a stream. A view and a history list them in the same order. */
static json_t *streams_of_scanouts(json_t *snapshot, json_t *object)
{
	json_t *streams = json_array(), *scanout;
	size_t i;

	json_array_foreach(get(object, "scanouts"), i, scanout) {
		json_t *stream = json_pack("{sI ss}", "id", (json_int_t)i + 1, "kind", "display");

		json_object_update_missing(stream, scanout);
		json_array_append_new(streams, stream);
	}
	return streams;
}

/* The sums over all devices stand for one device, whose number is unknown. */
static json_t *one_device(json_t *snapshot, json_t *object)
{
	return json_pack("[{sn sO* sO*}]", "device", "summary", get(object, "summary"), "processes",
			 get(object, "processes"));
}

static json_t *was_ongoing(json_t *snapshot, json_t *finding)
{
	return json_boolean(json_is_true(get(finding, "active")) &&
			    json_number_value(get(finding, "last_ns")) + ONGOING_NS >=
				    json_number_value(get(get(snapshot, "source"), "end_ns")));
}

static json_t *quoted_finding(json_t *snapshot, json_t *verdict)
{
	const char *text = json_string_value(get(verdict, "text"));
	json_t *finding;
	size_t i;

	for (i = 0; i < MOST_SEARCHED && (finding = json_array_get(get(snapshot, "findings"), i));
	     i++) {
		const char *message = json_string_value(get(finding, "message"));

		if (text && message && strstr(text, message))
			return json_integer((json_int_t)i);
	}
	return json_null();
}

/* Only the whole hitch's times were kept. */
static json_t *gaps_of_hitch(json_t *snapshot, json_t *hitch)
{
	json_t *gaps = json_array(), *id;
	size_t i;

	for (i = 0; i < MOST_GAPS && (id = json_array_get(get(hitch, "streams"), i)); i++)
		json_array_append_new(gaps, json_pack("{sO sO? sO? sn}", "stream", id, "start_ns",
						      get(hitch, "start_ns"), "duration_ns",
						      get(hitch, "duration_ns"), "pace_ns"));
	return gaps;
}

static void add_to_totals(json_t *totals, const json_t *findings)
{
	json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding) {
		json_t *total = json_pack("{sO? sO?}", "rule", get(finding, "rule"), "severity",
					  get(finding, "severity"));
		json_t *key = json_sprintf("%s %s", json_string_value(get(total, "rule")) ?: "",
					   json_string_value(get(total, "severity")) ?: "");
		uint64_t count = (uint64_t)json_integer_value(get(finding, "count")) +
				 (uint64_t)json_integer_value(
					 get(get(totals, json_string_value(key)), "count"));

		json_object_set_new(total, "count", json_integer((json_int_t)count));
		json_object_set_new(totals, json_string_value(key), total);
		json_decref(key);
	}
}

static json_t *sum_findings(json_t *snapshot, json_t *object)
{
	json_t *totals = json_object(), *list = json_array(), *total;
	const char *key;

	add_to_totals(totals, get(snapshot, "findings"));
	add_to_totals(totals, get(get(snapshot, "health"), "evicted_findings"));
	json_object_foreach(totals, key, total)
		json_array_append(list, total);
	json_decref(totals);
	return list;
}

/*
 * Every key that has been added since the first release, after the key that holds it. In a path, a
 * list stands for each of its items and "*" for both views. With no function, the value is null.
 */
static const struct {
	const char *path;
	derive_fn *derive;
} additions[] = {
	{ "devices", empty_list },
	{ "finding_totals", sum_findings },
	{ "findings.detail", NULL },
	{ "findings.ongoing", was_ongoing },
	{ "findings.reply", NULL },
	{ "history.recent.streams", streams_of_scanouts },
	{ "history.whole.streams", streams_of_scanouts },
	{ "hitches", empty_object },
	{ "hitches.causes", empty_list },
	{ "hitches.count", NULL },
	{ "hitches.frozen_ns", NULL },
	{ "hitches.worst", empty_list },
	{ "hitches.worst.gaps", gaps_of_hitch },
	{ "hitches.worst.stacks", NULL },
	{ "objects.devices", one_device },
	{ "presses", empty_list },
	{ "source.process", NULL },
	{ "source.stacks", NULL },
	{ "*.creations.devices", one_device },
	{ "*.input", NULL },
	{ "*.pending", empty_list },
	{ "*.streams", streams_of_scanouts },
	{ "*.streams.frozen_ns", NULL },
	{ "*.streams.hitches", NULL },
	{ "*.streams.late_causes", empty_list },
	{ "*.streams.moving_ns", NULL },
	{ "*.streams.refresh_hz", NULL },
	{ "*.streams.slowest", NULL },
	{ "*.streams.slowest.gaps", gaps_of_hitch },
	{ "*.streams.slowest.stacks", NULL },
	{ "*.streams.software_rendering", NULL },
	{ "*.streams.stills", empty_list },
	{ "*.streams.time", NULL },
	{ "*.transfers.devices", one_device },
	{ "*.transfers.largest", empty_list },
	{ "*.verdict.advice", NULL },
	{ "*.verdict.ended", NULL },
	{ "*.verdict.finding", quoted_finding },
	{ "*.verdict.missing", empty_list },
};

/* NOLINTNEXTLINE(misc-no-recursion): each call takes a key off the path, or opens one list. */
static void add(json_t *snapshot, json_t *at, const char *path, derive_fn *derive)
{
	const char *dot = strchr(path, '.');
	json_t *item;
	size_t i;

	json_array_foreach(at, i, item)
		if (json_is_object(item))
			add(snapshot, item, path, derive);
	if (!json_is_object(at))
		return;
	if (*path == '*') {
		add(snapshot, get(at, "total"), dot + 1, derive);
		add(snapshot, get(at, "window"), dot + 1, derive);
	} else if (dot) {
		add(snapshot, json_object_getn(at, path, (size_t)(dot - path)), dot + 1, derive);
	} else if (!get(at, path)) {
		json_object_set_new(at, path, derive ? derive(snapshot, at) : json_null());
	}
}

void snapshot_migrate(json_t *snapshot)
{
	for (size_t i = 0; i < ARRAY_SIZE(additions); i++)
		add(snapshot, snapshot, additions[i].path, additions[i].derive);
}
