/* Rules on commands that are wrong or refused: error-response, object-lifetime. */
#include <inttypes.h>

#include "analyzer/rules/rule.h"

/* Without the probe, only nearness in time ties a knock-on error to its cause. */
#define KNOCK_ON_NS NS_PER_S
/* Errors that are this far apart do not come from one loss of state. */
#define UNRELATED_NS (60 * NS_PER_S)

/* The state of a device's meter. */
enum {
	LAST_ERROR_NS,
	UNRELEASED,
	UNKNOWN_IDS, /* errors for an id that the host does not know */
	VICTIMS, /* the processes that got them */
	FIRST_UNKNOWN_NS, /* of the run of errors that those two count; a victim's meter has it too
			   */
	LAST_UNKNOWN_NS
};

static bool is_unknown_id(uint32_t reply)
{
	return reply == GPU_ERR_INVALID_RESOURCE_ID || reply == GPU_ERR_INVALID_CONTEXT_ID;
}

static const char *advice_for(const struct command *command)
{
	if (command->reply == GPU_ERR_OUT_OF_MEMORY)
		return "The host's limit on GPU memory was reached. Raise it (max_hostmem for "
		       "QEMU's 2D device), or make fewer or smaller buffers.";
	if (command->type == GPU_RESOURCE_MAP_BLOB)
		return "Check the size of the VMM's hostmem window, the host's page size (16 KiB "
		       "on Apple hosts) and the VMM's sandbox.";
	if (command->type == GPU_RESOURCE_CREATE_BLOB)
		return "The host refused the memory, or has dropped this context. See the "
		       "renderer's log.";
	if (is_unknown_id(command->reply))
		return "A resume, reset or migration can make the host lose its state: restart the "
		       "graphical session, or reboot the guest. If one program alone is hit, "
		       "the host may have refused its buffer before monitoring began.";
	return NULL;
}

static bool is_knock_on(const struct rule_run *run, const struct command *command,
			struct meter *last)
{
	bool undoes = command->type == GPU_RESOURCE_UNREF || command->type == GPU_CTX_DESTROY ||
		      command->type == GPU_RESOURCE_UNMAP_BLOB;

	if (command->follows_failure)
		return true;
	if (command->resource || !last->state[LAST_ERROR_NS])
		return false;
	/* The guest releases a refused object in the end, and that fails too, however late. */
	if (undoes && last->state[UNRELEASED]) {
		last->state[UNRELEASED]--;
		return true;
	}
	return is_unknown_id(command->reply) &&
	       run->now_ns - last->state[LAST_ERROR_NS] < KNOCK_ON_NS;
}

/* Returns how many processes have now had such an error on the device. */
static uint64_t count_unknown_id(const struct rule_run *run, const struct command *command,
				 struct meter *device)
{
	const struct who *owner = &command->owner;
	struct meter *victim;

	if (!device->state[UNKNOWN_IDS] ||
	    run->now_ns - device->state[LAST_UNKNOWN_NS] > UNRELATED_NS) {
		device->state[UNKNOWN_IDS] = device->state[VICTIMS] = 0;
		device->state[FIRST_UNKNOWN_NS] = run->now_ns;
	}
	device->state[LAST_UNKNOWN_NS] = run->now_ns;
	device->state[UNKNOWN_IDS]++;
	if (owner->id) {
		victim = rule_meter(run, (struct subject){ command->device,
							   { (uint32_t)owner->id, owner->serial },
							   "" });
		device->state[VICTIMS] +=
			victim->state[FIRST_UNKNOWN_NS] != device->state[FIRST_UNKNOWN_NS];
		victim->state[FIRST_UNKNOWN_NS] = device->state[FIRST_UNKNOWN_NS];
	}
	return device->state[VICTIMS];
}

static void check_reply(const struct rule_run *run, const struct gpu_update *update)
{
	const struct command *command = &update->command;
	struct occurrence occurrence;
	struct finding *finding;
	struct meter *last;
	struct text name;

	if (!gpu_is_error(command->reply))
		return;
	name = update->paired ? gpu_command_name(command->type) :
				(struct text){ "an unseen command" };
	last = rule_meter(run, (struct subject){ .device = command->device });
	if (is_knock_on(run, command, last) && rule_fold(run, &last->finding)) {
		last->state[LAST_ERROR_NS] = run->now_ns;
		return;
	}
	occurrence = rule_occurrence_of(command);
	occurrence.reply = command->reply;
	/* A host that has lost its state refuses everything, and that is one fault. */
	if (!is_unknown_id(command->reply)) {
		occurrence.subject = rule_subject(command->device, &command->owner);
		occurrence.subject.number[0] = command->type;
		occurrence.subject.number[1] = command->reply;
	}
	occurrence.side = SIDE_HOST;
	occurrence.advice = advice_for(command);
	occurrence_note(&occurrence, "reply", command->reply);
	if (command->resource)
		occurrence_note(&occurrence, "resource", command->resource);
	if (command->context)
		occurrence_note(&occurrence, "context", command->context);
	if (is_unknown_id(command->reply) && count_unknown_id(run, command, last) > 1) {
		occurrence.victim = occurrence.task;
		occurrence.task = (struct who){ 0 };
		occurrence.weight = (double)last->state[UNKNOWN_IDS];
		occurrence_note(&occurrence, "processes", last->state[VICTIMS]);
		finding =
			rule_report(run, &occurrence,
				    "The host lost its resources and contexts, and refused %" PRIu64
				    " commands from %" PRIu64 " processes\n"
				    "The last was %s from %s, with %s.",
				    last->state[UNKNOWN_IDS], last->state[VICTIMS], name.s,
				    who_name(&command->owner).s, gpu_reply_name(command->reply).s);
	} else {
		finding =
			rule_report(run, &occurrence, "The host refused %s from %s with %s", name.s,
				    who_name(&command->owner).s, gpu_reply_name(command->reply).s);
	}
	if (gpu_creates_resource(command->type) || command->type == GPU_CTX_CREATE ||
	    command->type == GPU_RESOURCE_MAP_BLOB) {
		last->finding = finding->key;
		last->state[LAST_ERROR_NS] = run->now_ns;
		last->state[UNRELEASED]++;
	}
}

const struct rule rule_error_response = {
	.name = "error-response",
	.severity = SEVERITY_ERROR,
	.per_process = true,
	.summary = "The host answers a command with an error.",
	.advice = "The VMM's log has the reason (QEMU needs -d guest_errors to print it).",
	.nature = RULE_INCIDENT,
	.needs = NEED_REPLIES,
	.outright = true,
	.replied = check_reply,
};

static void check_lifetime(const struct rule_run *run, const struct gpu_update *update)
{
	static const char *const what[][2] = {
		[LIFETIME_CREATED_TWICE] = { "creates", "created, and is still alive" },
		[LIFETIME_RELEASED_TWICE] = { "releases", "already released" },
		[LIFETIME_USED_LATE] = { "uses", "released" },
	};
	const struct lifetime_fault *fault = &update->fault;
	const struct command *command = &update->command;
	const char *class = fault->class == OBJECT_CONTEXT ? "context" : "resource";
	struct occurrence occurrence;

	if (fault->kind == LIFETIME_FINE)
		return;
	occurrence = rule_occurrence_of(command);
	occurrence.subject = rule_subject(command->device, &command->owner);
	occurrence.subject.number[0] = fault->kind;
	occurrence.subject.number[1] = fault->class;
	occurrence.side = SIDE_GUEST;
	occurrence_note(&occurrence, class, fault->id);
	occurrence_note(&occurrence, "earlier_by_ns", run->now_ns - fault->earlier_ns);
	rule_report(run, &occurrence, "%s from %s %s %s %u, which %s earlier was %s",
		    gpu_command_name(command->type).s, who_name(&command->owner).s,
		    what[fault->kind][0], class, fault->id,
		    text_duration(run->now_ns - fault->earlier_ns).s, what[fault->kind][1]);
}

const struct rule rule_object_lifetime = {
	.name = "object-lifetime",
	.severity = SEVERITY_ERROR,
	.per_process = true,
	.summary = "A live id is created again, or a released one is used or released again.",
	.advice = "The guest's kernel hands out these ids, so this is a fault in its virtio-gpu "
		  "driver. Report it with a recording (--record).",
	.nature = RULE_INCIDENT,
	.needs = NEED_COMMANDS,
	.queued = check_lifetime,
};
