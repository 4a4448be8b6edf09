/* A hitch as JSON, and the list of the longest with the sums by cause. */
#include <stdlib.h>

#include "analyzer/hitches/words.h"
#include "analyzer/snapshot/parts/parts.h"
#include "analyzer/stacks/select.h"

static json_t *actor_value(const struct actor *actor)
{
	if (!actor->thread.id)
		return json_null();
	return json_pack("{si si so}", "pid", actor->process.id, "tid", actor->thread.id, "name",
			 make_text(actor->thread.name));
}

static json_t *path_value(const struct hitch *hitch)
{
	json_t *path = json_array();

	for (const struct hitch_step *step = hitch->path; step < hitch->path + hitch->step_count;
	     step++) {
		json_t *row = json_object();

		put(row, "tid", make_id(step->actor.thread.id));
		put(row, "pid", make_id(step->actor.process.id));
		put(row, "name",
		    make_text(step->type ? gpu_command_name(step->type).s :
					   step->actor.thread.name));
		put(row, "state", json_string(step_kinds[step->state].name));
		put(row, "start_ns", make_count(step->start_ns));
		put(row, "duration_ns", make_count(step->duration_ns));
		put(row, "holder", actor_value(&step->holder));
		json_array_append_new(path, row);
	}
	return path;
}

static json_t *gaps_value(const struct hitch *hitch)
{
	json_t *rows = json_array();

	for (const struct stream_gap *at = hitch->streams;
	     at < hitch->streams + hitch->stream_count; at++)
		json_array_append_new(rows, json_pack("{si so so so}", "stream", at->id, "start_ns",
						      make_count(at->start_ns), "duration_ns",
						      make_count(at->duration_ns), "pace_ns",
						      make_count(at->pace_ns)));
	return rows;
}

json_t *make_hitch(const struct hitch *hitch, const char *verb, bool with_path,
		   const struct timeline *timeline)
{
	json_t *row = json_object(), *streams = json_array();
	json_t *process = hitch->own.process.id ? json_object() : json_null();

	for (unsigned int i = 0; i < hitch->stream_count; i++) {
		unsigned int first = 0;

		while (hitch->streams[first].id != hitch->streams[i].id)
			first++;
		if (first == i)
			json_array_append_new(streams, json_integer(hitch->streams[i].id));
	}
	if (hitch->own.process.id)
		put_process(process, &hitch->own.process, "name");
	put(row, "start_ns", make_count(hitch->start_ns));
	put(row, "duration_ns", make_count(hitch->duration_ns));
	put(row, "ended", json_boolean(hitch->ended));
	put(row, "stream",
	    json_string(hitch->on_display ? "display" :
			hitch->presses	  ? "input" :
					    "process"));
	put(row, "process", process);
	put(row, "streams", streams);
	put(row, "gaps", gaps_value(hitch));
	put(row, "pace_ns", make_count(hitch->pace_ns));
	put(row, "cause", json_string(cause_name(hitch->cause)));
	put(row, "cause_ns", make_count(hitch->cause_ns));
	put(row, "blame", make_text(side_name(hitch_side(hitch))));
	put(row, "task", actor_value(&hitch->culprit));
	put(row, "text", make_text(hitch_sentence(hitch, verb).s));
	put(row, "advice", json_string(hitch_advice(hitch).s));
	put(row, "reason", make_text(hitch->doubt));
	put(row, "function", make_text(hitch->function));
	put(row, "command",
	    hitch->command.type ? snapshot_command(&hitch->command, timeline) : json_null());
	if (!with_path)
		return row;
	put(row, "path", path_value(hitch));
	put(row, "stacks", stacks_value(hitch->stacks, hitch));
	return row;
}

static int longest_first(const void *a, const void *b)
{
	const struct hitch *x = *(const struct hitch *const *)a,
			   *y = *(const struct hitch *const *)b;

	if (x->duration_ns != y->duration_ns)
		return x->duration_ns > y->duration_ns ? -1 : 1;
	return (x->start_ns > y->start_ns) - (x->start_ns < y->start_ns);
}

json_t *part_hitches(const struct hitches *hitches, unsigned int parts)
{
	const struct hitch_store *store = &hitches->store;
	const struct hitch *listed[HITCHES_KEPT + GAPS_MAX];
	json_t *causes = json_array(), *worst = json_array();
	uint64_t all_ns = 0;
	size_t count = 0;

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
		uint64_t hitch_count = store->counts[cause], frozen_ns = store->frozen_ns[cause];

		for (unsigned int i = 0; i < hitches->current_count; i++) {
			hitch_count += hitches->current[i].cause == cause;
			frozen_ns += hitches->current[i].cause == cause ?
					     hitches->current[i].duration_ns :
					     0;
		}
		all_ns += frozen_ns;
		json_array_append_new(causes, json_pack("{ss so so}", "cause", cause_name(cause),
							"count", make_count(hitch_count),
							"frozen_ns", make_count(frozen_ns)));
	}
	for (unsigned int i = 0; i < store->kept; i++)
		listed[count++] = store->longest[i];
	for (unsigned int i = 0; i < hitches->current_count; i++)
		listed[count++] = &hitches->current[i];
	qsort(listed, count, sizeof(const struct hitch *), longest_first);
	for (size_t i = 0; i < count; i++)
		if ((parts & PART_HITCHES) || !listed[i]->ended)
			json_array_append_new(worst, make_hitch(listed[i], "froze",
								!i || (parts & PART_PATHS),
								&hitches->trackers->timeline));
	return json_pack("{so so so so}", "count",
			 make_count(store->count + hitches->current_count), "frozen_ns",
			 make_count(all_ns), "causes", causes, "worst", worst);
}
