#include "analyzer/host/explain.h"

#include <stdio.h>
#include <stdlib.h>

/* Less than this, or than that fraction of a wait, is not worth naming a command for. */
#define NOTABLE_NS NS_PER_MS
#define NOTABLE_DIVISOR 50
/* The largest ring holds this many commands. */
#define NEIGHBOURS_MAX 1024
#define GROUPS_MAX 16

const char *const host_part_keys[HOST_PART_COUNT] = { "pickup_ns", "queued_ns", "work_ns",
						      "fence_ns", "delivery_ns" };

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

static bool fills_most_of(const struct meanwhile *meanwhile, uint64_t length_ns)
{
	return meanwhile->most[0].count && meanwhile->work_ns > length_ns / 2;
}

void host_correct(struct command *command)
{
	struct host_explanation explanation;

	if (!host_explain(command, 0, &explanation))
		return;
	/* A fence may wait for other work on the host's GPU, which the log cannot show. */
	if (fills_most_of(&explanation.meanwhile, command->split.host_ns) && !command->may_park)
		command->behind = explanation.meanwhile.most[0].command;
	else if (known_or_zero(explanation.part_ns[HOST_FENCE]) < command->split.host_ns / 2)
		command->behind = (struct command_ref){ 0 };
}

static struct host_clause describe_work(const struct meanwhile *meanwhile)
{
	const struct command_ref *command = &meanwhile->most[0].command;
	struct host_clause clause;

	snprintf(clause.s, sizeof(clause.s), "; meanwhile QEMU worked for %s on %s from %s",
		 text_duration(meanwhile->most[0].work_ns).s, gpu_command_name(command->type).s,
		 command->owner.name[0] ? text_name(command->owner.name).s : "an unknown process");
	return clause;
}

struct host_clause host_describe_time(struct host_trace *trace, uint64_t from_ns, uint64_t until_ns)
{
	struct meanwhile meanwhile = { 0 };

	if (trace)
		meanwhile = host_meanwhile(trace, NULL, from_ns, until_ns);
	return fills_most_of(&meanwhile, until_ns - from_ns) ? describe_work(&meanwhile) :
							       (struct host_clause){ "" };
}

struct host_clause host_describe(const struct command *command, uint64_t now_ns)
{
	static const struct {
		const char *before, *after, *unended;
	} words[HOST_PART_COUNT] = {
		[HOST_PICKUP] = { "QEMU took", " to pick it up", "" },
		[HOST_QUEUED] = { "it waited", " in QEMU's queue", "QEMU never started on it" },
		[HOST_WORK] = { "QEMU worked on it for", "",
				"QEMU started on it and never finished" },
		[HOST_FENCE] = { "QEMU waited", " for its fence", "its fence stayed open in QEMU" },
		[HOST_DELIVERY] = { "QEMU's answer took", " to reach the guest",
				    "QEMU did answer it" },
	};
	uint64_t part_ns[HOST_PART_COUNT], until_ns, ended_ns = command->queued_ns;
	struct host_clause clause = { "" };
	struct meanwhile meanwhile;
	struct guest_command known;
	int longest = 0, part;

	if (!host_trace_find(command, &known))
		return clause;
	host_split(&known, part_ns);
	until_ns = known.replied_ns ? known.replied_ns : now_ns;
	for (part = 0; part < HOST_PART_COUNT && part_ns[part] != UNKNOWN;
	     ended_ns += part_ns[part++])
		if (part_ns[part] > part_ns[longest])
			longest = part;
	meanwhile = host_meanwhile(command->host_trace, &known, known.queued_ns, until_ns);
	if (fills_most_of(&meanwhile, until_ns - known.queued_ns))
		return describe_work(&meanwhile);
	if (part == HOST_PART_COUNT || part_ns[longest] > excess(until_ns, ended_ns))
		snprintf(clause.s, sizeof(clause.s), "; %s %s%s", words[longest].before,
			 text_duration(part_ns[longest]).s, words[longest].after);
	else if (!known.replied_ns)
		snprintf(clause.s, sizeof(clause.s), "; %s", words[part].unended);
	return clause;
}
