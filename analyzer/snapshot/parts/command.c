#include <stdlib.h>

#include "analyzer/snapshot/parts/host.h"
#include "analyzer/snapshot/parts/parts.h"

static json_t *thread_value(const struct who *thread)
{
	return json_pack("{si so}", "tid", thread->id, "name", make_text(thread->name));
}

static json_t *owner_value(const struct command *command)
{
	static const char *const bases[] = { NULL, "submitter", "resource", "context", "master" };
	json_t *owner;

	if (command->basis == OWNER_UNKNOWN)
		return json_null();
	owner = json_object();
	put_process(owner, &command->owner, "name");
	put(owner, "basis", json_string(bases[command->basis]));
	put(owner, "inferred", json_boolean(command->basis == OWNER_MASTER));
	return owner;
}

static json_t *behind_value(const struct command_ref *behind)
{
	if (!behind->type)
		return json_null();
	return json_pack("{ss so so}", "type", gpu_command_name(behind->type).s, "seqno",
			 make_count(behind->seqno), "process", make_text(behind->owner.name));
}

json_t *snapshot_command(const struct command *command, const struct timeline *timeline)
{
	uint64_t wall_ns = timeline->wall_start_ns + (command->queued_ns - timeline->start_ns);
	bool answered = command_is_answered(command);
	json_t *row = json_object();

	put(row, "time_ns", make_count(command->queued_ns));
	put(row, "wall_ns", make_count(timeline->wall_start_ns ? wall_ns : UNKNOWN));
	put(row, "device", json_integer(command->device));
	put(row, "queue", json_string(gpu_queue_name(command->queue)));
	put(row, "seqno", make_count(command->seqno));
	put(row, "fence", make_count(command_is_fenced(command) ? command->fence_id : UNKNOWN));
	put(row, "context", make_id(command->context));
	put(row, "type", json_string(gpu_command_name(command->type).s));
	put(row, "resource", make_id(command->resource));
	put(row, "bytes", make_count(command->bytes));
	put(row, "byte_rate", make_throughput(command->bytes, command->latency_ns));
	put(row, "owner", owner_value(command));
	put(row, "submitter", thread_value(&command->submitter));
	put(row, "reply", answered ? json_string(gpu_reply_name(command->reply).s) : json_null());
	put(row, "latency_ns", make_count(command->latency_ns));
	put(row, "blame", answered ? make_split(&command->split) : json_null());
	put(row, "cpu_holder",
	    command->cpu_holder.id ? thread_value(&command->cpu_holder) : json_null());
	put(row, "behind", behind_value(&command->behind));
	snapshot_put_host(row, command, timeline->now_ns);
	return row;
}

json_t *part_ranking(const struct view *view, const struct ranking *ranking)
{
	struct ranking_list list = ranking_collect(ranking, view->first_slot);
	json_t *rows = json_array();

	for (size_t i = 0; i < list.count; i++)
		json_array_append_new(
			rows, snapshot_command(&list.commands[i], &view->trackers->timeline));
	free(list.commands);
	return rows;
}
