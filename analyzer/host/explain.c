#include "analyzer/host/explain.h"

#include <stdlib.h>

/* Less than this, or than that fraction of a wait, is not worth naming a command for. */
#define NOTABLE_NS NS_PER_MS
#define NOTABLE_DIVISOR 50
/* The largest ring holds this many commands. */
#define NEIGHBOURS_MAX 1024
#define GROUPS_MAX 16

void host_split(const struct guest_command *known, uint64_t part_ns[HOST_PART_COUNT])
{
	uint64_t from_ns = known->queued_ns;

	for (int part = 0; part < HOST_PART_COUNT; part++) {
		uint64_t until_ns = part < HOST_MOMENTS ? known->host_ns[part] : known->replied_ns;

		part_ns[part] = from_ns && until_ns ? excess(until_ns, from_ns) : UNKNOWN;
		from_ns = until_ns;
	}
}

static void add_work(struct host_work groups[GROUPS_MAX], const struct guest_command *command,
		     uint64_t work_ns)
{
	struct host_work *group = groups;

	while (group->count && (group->command.type != command->type ||
				group->command.owner.id != command->owner.id))
		if (++group == groups + GROUPS_MAX - 1)
			break;
	/* When all are in use, the last is kept for whatever is largest. */
	if (group->command.type != command->type || group->command.owner.id != command->owner.id) {
		if (work_ns < group->work_ns)
			return;
		*group = (struct host_work){ 0 };
	}
	group->count++;
	group->work_ns += work_ns;
	if (work_ns > group->longest_ns) {
		group->longest_ns = work_ns;
		group->command = (struct command_ref){ .seqno = command->seqno,
						       .type = command->type,
						       .owner = command->owner };
	}
}

/* Work with no end in the log never ended, unless the guest got a reply: then the log was cut. */
static uint64_t work_within_ns(const struct guest_command *command, uint64_t from_ns,
			       uint64_t until_ns)
{
	uint64_t started_ns = command->host_ns[HOST_STARTED],
		 ended_ns = command->host_ns[HOST_ENDED];

	if (!ended_ns && !command->replied_ns)
		ended_ns = until_ns;
	return started_ns ? overlap_ns(started_ns, ended_ns, from_ns, until_ns) : 0;
}

static int by_work(const void *a, const void *b)
{
	const struct host_work *first = a, *second = b;

	return (first->work_ns < second->work_ns) - (first->work_ns > second->work_ns);
}

/* One thread of QEMU serves all devices, and each control queue in order. */
struct meanwhile host_meanwhile(struct host_trace *trace, const struct guest_command *except,
				uint64_t from_ns, uint64_t until_ns)
{
	uint64_t notable_ns = MAX(NOTABLE_NS, excess(until_ns, from_ns) / NOTABLE_DIVISOR);
	struct host_work groups[GROUPS_MAX] = { 0 };
	struct meanwhile meanwhile = { 0 };

	for (unsigned int device = 0; device < trace->device_count; device++) {
		struct disk_array *queue = &trace->devices[device].queues[GPU_CONTROL];
		uint64_t middle = host_trace_seek(queue, from_ns);

		for (uint64_t i = MIN(host_trace_seek(queue, until_ns), middle + NEIGHBOURS_MAX);
		     i-- > excess(middle, NEIGHBOURS_MAX);) {
			const struct guest_command *other = disk_array_read(queue, i);
			uint64_t work_ns = work_within_ns(other, from_ns, until_ns);

			if (other->host_ns[HOST_ENDED] && other->host_ns[HOST_ENDED] < from_ns)
				break;
			if (!work_ns || (except && !memcmp(other->host_ns, except->host_ns,
							   sizeof(other->host_ns))))
				continue;
			meanwhile.work_ns += work_ns;
			add_work(groups, other, work_ns);
		}
	}
	qsort(groups, GROUPS_MAX, sizeof(*groups), by_work);
	for (int i = 0; i < MEANWHILE_MAX && groups[i].work_ns >= notable_ns; i++)
		meanwhile.most[i] = groups[i];
	return meanwhile;
}

bool host_explain(const struct command *command, uint64_t now_ns,
		  struct host_explanation *explanation)
{
	struct guest_command known;

	if (!host_trace_find(command, &known))
		return false;
	host_split(&known, explanation->part_ns);
	explanation->meanwhile = host_meanwhile(command->host_trace, &known, known.queued_ns,
						known.replied_ns ? known.replied_ns : now_ns);
	return true;
}

bool meanwhile_fills(const struct meanwhile *meanwhile, uint64_t length_ns)
{
	return meanwhile->most[0].count && meanwhile->work_ns > length_ns / 2;
}

void host_correct(struct command *command)
{
	struct host_explanation explanation;

	if (!host_explain(command, 0, &explanation))
		return;
	/* A fence may wait for other work on the host's GPU, which the log cannot show. */
	if (meanwhile_fills(&explanation.meanwhile, command->split.host_ns) && !command->may_park)
		command->behind = explanation.meanwhile.most[0].command;
	else if (known_or_zero(explanation.part_ns[HOST_FENCE]) < command->split.host_ns / 2)
		command->behind = (struct command_ref){ 0 };
}
