/* The hitches. */
#include "analyzer/hitches/words.h"
#include "analyzer/snapshot/parts.h"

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
	put(row, "stream", json_string(hitch->on_display ? "display" : "process"));
	put(row, "process", process);
	put(row, "streams", streams);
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
	if (with_path)
		put(row, "path", path_value(hitch));
	return row;
}

json_t *part_hitches(const struct hitches *hitches, unsigned int parts)
{
	const struct ledger *ledger = &hitches->ledger;
	json_t *causes = json_array(), *worst = json_array();
	uint64_t count = 0, frozen_ns = 0;

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
		count += ledger->counts[cause];
		frozen_ns += ledger->frozen_ns[cause];
		json_array_append_new(causes,
				      json_pack("{ss so so}", "cause", cause_name(cause), "count",
						make_count(ledger->counts[cause]), "frozen_ns",
						make_count(ledger->frozen_ns[cause])));
	}
	for (unsigned int i = 0; i < ledger->longest.count; i++)
		if ((parts & PART_HITCHES) || !ledger->longest.items[i]->ended)
			json_array_append_new(worst, make_hitch(ledger->longest.items[i], "froze",
								!i || (parts & PART_PATHS),
								&hitches->trackers->timeline));
	return json_pack("{so so so so}", "count", make_count(count), "frozen_ns",
			 make_count(frozen_ns), "causes", causes, "worst", worst);
}
