/* lost-interrupt: QEMU's log has an answer that the guest did not take. */
#include "analyzer/host/explain.h"
#include "analyzer/rules/hangs/silence.h"
#include "analyzer/rules/rules.h"

enum {
	LOST_AFTER
};

/* @heard_ns is when the guest last took any reply from this queue. */
static bool check_command(const struct rule_run *run, const struct queue *queue,
			  const struct command *command, uint64_t heard_ns)
{
	const struct timeline *timeline = &run->trackers->timeline;
	bool active = rule_is_active(run, RULE_LOST_INTERRUPT, command->device);
	uint64_t since_ns, unheard_ns, work_ns, answered_after_ns;
	struct occurrence occurrence;
	struct guest_command known;
	bool guest_ran;

	if (!host_trace_find(command, &known) || !known.host_ns[HOST_ANSWERED])
		return false;
	since_ns = MAX(known.host_ns[HOST_ANSWERED], MAX(heard_ns, timeline_trusted_ns(timeline)));
	unheard_ns = excess(run->now_ns, since_ns);
	if (unheard_ns < run->setting[LOST_AFTER])
		return false;
	/* QEMU holds its global lock while it works, and a CPU that needs the lock stands still. */
	work_ns = host_meanwhile(command->host_trace, &known, since_ns, run->now_ns).work_ns;
	guest_ran = timeline->sign_of_life_ns >= since_ns + run->setting[LOST_AFTER];
	if (excess(unheard_ns, work_ns) < run->setting[LOST_AFTER] ||
	    (!active && silence_is_guests(run, queue, command, unheard_ns)))
		return false;
	/* A silent guest may have been paused. Even so, host-stall must not blame the renderer. */
	if (!guest_ran && run->now_ns - MAX(command->queued_ns, heard_ns) <
				  run->rules->config.settings[RULE_HOST_STALL][STALL_AFTER])
		return false;
	answered_after_ns = known.host_ns[HOST_ANSWERED] - command->queued_ns;
	occurrence = rule_occurrence_of(command);
	occurrence.since_ns = since_ns;
	occurrence.weight = silence_weight(command, unheard_ns);
	occurrence_note(&occurrence, "unheard_ns", unheard_ns);
	occurrence_note(&occurrence, "answered_after_ns", answered_after_ns);
	rule_report(run, &occurrence,
		    "The host answered, but the guest did not hear of it for %s\n"
		    "On virtio%d's %s queue, QEMU answered %s from %s after %s%s.%s",
		    text_duration(unheard_ns).s, command->device, gpu_queue_name(command->queue),
		    gpu_command_name(command->type).s, who_name(&command->owner).s,
		    text_duration(answered_after_ns).s,
		    known.notified ? ", and raised the interrupt" : "",
		    !timeline_recorded_since(timeline, NEED_SCHED, since_ns) ?
			    " Without scheduler events, a guest that was paused would look the "
			    "same as a lost interrupt." :
		    guest_ran ? " The guest kept running, so the interrupt was lost." :
				" The guest had no events meanwhile, so it may have been paused.");
	return true;
}

static void check_queue(const struct rule_run *run, const struct queue *queue)
{
	const struct pairing *pairing = &queue->pairing;
	const struct command *oldest = pairing_oldest(pairing, true);
	const struct pending *pending;

	if (run->now_ns - pairing->last_reply_ns < run->setting[LOST_AFTER] ||
	    (oldest && check_command(run, queue, oldest, pairing->last_reply_ns)))
		return;
	/* The oldest may be a fence that is rightly still open. */
	for (int list = PENDING_UNFENCED; list <= PENDING_FENCED; list++)
		DL_FOREACH(pairing->lists[list], pending)
			if (check_command(run, queue, &pending->command, pairing->last_reply_ns))
				return;
}

static void lost_tick(const struct rule_run *run)
{
	const struct gpu *gpu = &run->trackers->gpu;

	for (unsigned int i = 0; gpu->host_trace && i < gpu->device_count; i++)
		for (int queue = 0; queue < GPU_QUEUES; queue++)
			check_queue(run, &gpu->devices[i]->queues[queue]);
}

/* The reply that ends it gives its exact length. */
static void lost_replied(const struct rule_run *run, const struct gpu_update *update)
{
	if (update->command.host_trace && update->paired &&
	    rule_is_active(run, RULE_LOST_INTERRUPT, update->command.device))
		check_command(run, update->queue, &update->command, update->previous_reply_ns);
}

const struct rule rule_lost_interrupt = {
	.name = "lost-interrupt",
	.severity = SEVERITY_ERROR,
	.summary = "QEMU's log shows an answer that the guest did not take.",
	.advice = "The renderer is not at fault. In the guest, see whether the device's count in "
		  "/proc/interrupts rises, and whether its MSI-X vectors are masked. On the host, "
		  "look at how interrupts are injected, and whether each vCPU thread gets to run.",
	.settings = { [LOST_AFTER] = { "after", SETTING_NS, 500 * NS_PER_MS } },
	.nature = RULE_STATE,
	.needs = NEED_GPU,
	.needs_host_trace = true,
	.tick = lost_tick,
	.replied = lost_replied,
};
