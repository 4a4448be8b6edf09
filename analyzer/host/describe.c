#include "analyzer/host/describe.h"

#include <stdio.h>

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
	return meanwhile_fills(&meanwhile, until_ns - from_ns) ? describe_work(&meanwhile) :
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
	if (meanwhile_fills(&meanwhile, until_ns - known.queued_ns))
		return describe_work(&meanwhile);
	if (part == HOST_PART_COUNT || part_ns[longest] > excess(until_ns, ended_ns))
		snprintf(clause.s, sizeof(clause.s), "; %s %s%s", words[longest].before,
			 text_duration(part_ns[longest]).s, words[longest].after);
	else if (!known.replied_ns)
		snprintf(clause.s, sizeof(clause.s), "; %s", words[part].unended);
	return clause;
}
