#include <stdio.h>

#include "analyzer/host/describe.h"
#include "analyzer/rules/hangs/silence.h"

static void report_stall(const struct rule_run *run, const struct command *oldest,
			 uint64_t silent_ns, uint32_t open)
{
	bool guest_seen = timeline_recorded_since(&run->trackers->timeline, NEED_SCHED,
						  run->now_ns - silent_ns);
	const struct fence_wait *wait =
		fences_find_waiter(&run->trackers->gpu.fences, oldest->fence_id);
	struct occurrence occurrence = rule_occurrence_of(oldest);
	char waiter[128] = "";

	if (wait && command_is_fenced(oldest) &&
	    (run->trackers->timeline.recorded & NEED_FENCE_WAITS))
		snprintf(waiter, sizeof(waiter), ", and %s waited for it",
			 who_name(&wait->thread).s);
	occurrence.since_ns = run->now_ns - silent_ns;
	occurrence.side = SIDE_HOST;
	occurrence.weight = silence_weight(oldest, silent_ns);
	occurrence_note(&occurrence, "silent_ns", silent_ns);
	occurrence_note(&occurrence, "in_flight", open);
	rule_report(run, &occurrence,
		    "The host did not answer %s from %s for %s%s%s\n"
		    "No reply reached the guest on virtio%d's %s queue in that time. Commands "
		    "waiting: %u.%s",
		    gpu_command_name(oldest->type).s, who_name(&oldest->owner).s,
		    text_duration(silent_ns).s, waiter, host_describe(oldest, run->now_ns).s,
		    oldest->device, gpu_queue_name(oldest->queue), open,
		    guest_seen ? "" :
				 " Without scheduler events, a reply worker that is stuck in the "
				 "guest would look the same.");
}

static void report_unserved_cursor(const struct rule_run *run, const struct command *oldest,
				   uint64_t silent_ns)
{
	struct occurrence occurrence = rule_occurrence_of(oldest);

	occurrence.subject.number[0] = GPU_CURSOR;
	occurrence.minor = true;
	occurrence.since_ns = oldest->queued_ns;
	occurrence.side = SIDE_HOST;
	occurrence.weight = (double)silent_ns;
	occurrence.advice =
		"Some hosts, such as libkrun, have no cursor queue. Have the compositor "
		"draw the cursor itself, or it will block once that ring is full.";
	occurrence_note(&occurrence, "silent_ns", silent_ns);
	rule_report(run, &occurrence,
		    "This host does not serve virtio%d's cursor queue\n"
		    "It answers on the control queue, but has answered no cursor command in %s.",
		    oldest->device, text_duration(silent_ns).s);
}

static void check_silence(const struct rule_run *run, const struct device *device,
			  const struct queue *queue)
{
	const struct command *oldest = pairing_oldest(&queue->pairing, true);
	uint64_t silent_ns = oldest ? silence_length_ns(run, queue, oldest) : 0;

	if (!oldest || silent_ns < run->setting[STALL_AFTER])
		return;
	if (oldest->queue == GPU_CURSOR && gpu_ignores_cursor(device))
		report_unserved_cursor(run, oldest, silent_ns);
	else if (rule_is_active(run, RULE_HOST_STALL, oldest->device) ||
		 !silence_is_guests(run, queue, oldest, silent_ns))
		report_stall(run, oldest, silent_ns, queue->pairing.in_flight);
}

static void check_stuck(const struct rule_run *run, unsigned int index)
{
	const struct event_stuck *fact = &run->trackers->gpu.stuck[index].fact;
	uint64_t stuck_ns = silence_stuck_ns(run, index);
	char sign[192] = "the driver still awaits a fence";
	struct occurrence occurrence;

	if (stuck_ns < run->setting[STALL_AFTER] ||
	    (!rule_is_active(run, RULE_HOST_STALL, fact->device) &&
	     silence_stuck_by_guest(run, index, stuck_ns)))
		return;
	occurrence = silence_stuck_occurrence(fact, stuck_ns);
	if (fact->tid)
		snprintf(sign, sizeof(sign), "%s is blocked in %s",
			 silence_stuck_name(&occurrence).s, text_name(fact->function).s);
	rule_report(run, &occurrence,
		    "The host did not answer for at least %s\n"
		    "The start of this hang was not seen, but %s.",
		    text_duration(stuck_ns).s, sign);
}

static void stall_tick(const struct rule_run *run)
{
	const struct device *device;
	bool found = false;

	for (unsigned int i = 0; (device = silence_device(run, i)); i++) {
		if (rule_is_active(run, RULE_LOST_INTERRUPT, device->number)) {
			found = true;
			continue;
		}
		for (int queue = 0; queue < GPU_QUEUES; queue++)
			check_silence(run, device, &device->queues[queue]);
		check_stuck(run, i);
		found |= rule_is_active(run, RULE_HOST_STALL, device->number);
	}
	/* If a device has stalled, a task stuck on an unknown device is most likely its victim. */
	if (!found)
		check_stuck(run, GPU_DEVICES_MAX);
}

/* The reply that ends a stall gives its exact length, and proves one that could not be seen. */
static void stall_replied(const struct rule_run *run, const struct gpu_update *update)
{
	uint64_t silent_ns =
		silence_trusted_ns(run, MAX(update->command.queued_ns, update->previous_reply_ns));

	if (!update->paired || silent_ns < run->setting[STALL_AFTER] || update->command.may_park)
		return;
	if (rule_is_active(run, RULE_HOST_STALL, update->command.device) ||
	    (!update->was_trusted && !command_has_ring_fence(&update->command) &&
	     update->command.split.host_ns >= run->setting[STALL_AFTER]))
		report_stall(run, &update->command, silent_ns, update->depth_before);
}

const struct rule rule_host_stall = {
	.name = "host-stall",
	.severity = SEVERITY_ERROR,
	.summary = "Commands are open and no reply reaches the guest, while the guest runs.",
	.advice = "Look at the VMM's log and at what its GPU and display threads are doing. A lost "
		  "interrupt looks the same from here: see whether virtio's count in "
		  "/proc/interrupts still rises.",
	.settings = { [STALL_AFTER] = { "after", SETTING_NS, NS_PER_S } },
	.nature = RULE_STATE,
	.needs = NEED_GPU,
	.tick = stall_tick,
	.replied = stall_replied,
};
