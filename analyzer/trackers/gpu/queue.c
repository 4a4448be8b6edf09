#include "analyzer/trackers/gpu/queue.h"

const struct rolling_shape queue_shape = { sizeof(struct queue_figures), 2 };

static void count_groups(struct queue *queue, const struct timeline *timeline,
			 const struct command *command, const struct object *context)
{
	struct anomalies *anomalies = queue->pairing.anomalies;
	struct tally_group *group = tally_group_get(&queue->processes, tally_process_key(command),
						    timeline->now_ns, anomalies);

	group->owner = command->owner;
	group->inferred |= command->basis == OWNER_MASTER;
	tally_count(&group->tally, command, timeline->slot, anomalies);
	if (!command->context)
		return;
	group = tally_group_get(&queue->contexts, tally_context_key(command), timeline->now_ns,
				anomalies);
	if (!group->owner.id)
		group->owner = command->owner;
	group->context_kind = command->context_kind;
	if (context)
		memcpy(group->context_name, context->name, sizeof(context->name));
	tally_count(&group->tally, command, timeline->slot, anomalies);
}

void queue_count_command(struct queue *queue, const struct timeline *timeline,
			 const struct command *command, const struct object *context)
{
	struct history_sample sample = { .series = command_is_fenced(command),
					 .value_ns = command->latency_ns };

	tally_count(&queue->all, command, timeline->slot, queue->pairing.anomalies);
	count_groups(queue, timeline, command, context);
	if (command_is_answered(command)) {
		sample.host_ns = command->split.host_ns;
		sample.guest_ns = command->latency_ns - command->split.host_ns;
	} else {
		sample.queued = 1;
		sample.depth = queue->pairing.in_flight;
	}
	history_add(&queue->history, timeline_counted_ns(timeline), &sample);
}

void queue_count_reply(struct queue *queue, const struct timeline *timeline, uint32_t reply,
		       bool paired)
{
	struct queue_figures *figures = rolling_at(&queue->figures, &queue_shape, timeline->slot);
	unsigned int at = 0;

	while (at < queue->reply_code_count && queue->reply_codes[at] != reply)
		at++;
	if (at >= QUEUE_REPLY_CODES - 1) {
		at = QUEUE_REPLY_CODES - 1;
		reply = TALLY_OTHER_CODE;
		queue->pairing.anomalies->codes_merged++;
	}
	queue->reply_codes[at] = reply;
	queue->reply_code_count = MAX(queue->reply_code_count, at + 1);
	figures->replies[at]++;
	figures->unpaired += !paired;
}

void queue_sample(struct queue *queue, const struct timeline *timeline)
{
	struct queue_figures *figures = rolling_at(&queue->figures, &queue_shape, timeline->slot);

	histogram_add(&figures->depth, queue->pairing.in_flight);
	if (queue->pairing.ring_size)
		histogram_add(&figures->free, queue->pairing.free);
}

void queue_clear(struct queue *queue)
{
	pairing_clear(&queue->pairing);
	tally_clear(&queue->all);
	tally_groups_clear(&queue->processes);
	tally_groups_clear(&queue->contexts);
	rolling_clear(&queue->figures, &queue_shape);
	history_clear(&queue->history);
}
